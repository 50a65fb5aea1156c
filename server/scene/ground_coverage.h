/* Decides from a top-down grid of flags whether ground spreads over a model or a scene. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COVERAGE_GRID_SIZE 192
#define STORED_COVERAGE_SIZE 32 /* of the sample in model_summary */

/* What is at the center of a cell. */
enum coverage_flag {
    COVERAGE_GEOMETRY = 1,
    COVERAGE_GROUND = 2,  /* only a thin, low surface */
    COVERAGE_TERRAIN = 4, /* an object of the class terrain */
};

struct ground_coverage {
    uint8_t flags[COVERAGE_GRID_SIZE][COVERAGE_GRID_SIZE]; /* by row */
};

/* Whether geometry covers most of its own outline. */
bool ground_coverage_has_few_holes(const struct ground_coverage *coverage);
/* Whether ground cells are common, and span the grid along both axes. */
bool ground_coverage_is_ground_widespread(const struct ground_coverage *coverage);
