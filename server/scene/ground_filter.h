/* Separates the wall bases that are on the ground from those of upper storeys, bridges and canopies. */
#pragma once

#include <stdbool.h>

#include "server/scene/height_grid.h"

#define GROUND_HEIGHT_TOLERANCE 0.5 /* meters */
#define MAX_GROUND_SLOPE 0.5

/* `bases` has the lowest wall base of each cell, or INFINITY. Sets those above the ground to INFINITY.
 * `is_interior` is NULL, or tells for each cell whether there is geometry on all sides of its base. */
void ground_filter_remove_elevated_bases(struct height_grid *bases, const bool *is_interior);

/* Returns the distance in meters from each cell to the nearest base, or INFINITY. Free it with g_free. */
float *ground_filter_compute_base_distances(const struct height_grid *bases);
