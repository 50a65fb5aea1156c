/* Estimates the level of the outdoor ground in a model whose objects do not say what is terrain. It tells
 * camera.surface "ground" that a solid terrain is no roof, and that a garage is beneath the ground. */
#pragma once

#include "server/import/model/model.h"
#include "server/import/preprocess/ground_detection.h"

/* Appends to `levels` (of float) the grid of prepared_model.outdoor_levels, unless the lowest surface is the
 * ground anyway. `summary` must have its ground. */
void outdoor_level_estimate(const struct model *model, const struct model_summary *summary,
                            const struct coverage_grid *grid, GArray *levels);
