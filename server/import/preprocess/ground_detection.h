/* Detects from a top-down height grid whether a scene has its own ground, and estimates its caster height. */
#pragma once

#include "server/import/preprocess/cluster_builder.h"
#include "server/scene/prepared_model.h"

/* Returns an empty grid over a model's bulk bounds. Free it with g_free. */
struct coverage_grid *coverage_grid_create(const struct bounds *bounds);

/* `instance` maps the struct lod_cluster in `clusters` to a space whose origin is the bottom center of the
 * grid's bounds. The order of the calls does not affect the result. `object_classes` is the model's. */
void coverage_grid_add_instance(struct coverage_grid *grid, const struct Instance *instance,
                                const GPtrArray *clusters, const GByteArray *object_classes);

/* Fills two grids of `side` x `side` cells, by row, with the least of the lowest surfaces in each, and of the
 * highest that are not a building, a bridge or vegetation. A top is -1 where part of a cell has no such
 * surface. `side` must divide COVERAGE_GRID_SIZE, and `has_ground` is that of the model's summary. */
void coverage_grid_downsample(const struct coverage_grid *grid, bool has_ground, int side, float *bottoms,
                              float *tops);

/* Sets has_ground, coverage, ground_height and caster_height in `summary`, whose bulk_bounds must be set. */
void coverage_grid_detect_ground(struct coverage_grid *grid, struct model_summary *summary);
