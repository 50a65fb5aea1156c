/* Finds the bases of a model's tree trunks, which support server/scene/ground_relief.h between the walls. */
#pragma once

#include "server/import/preprocess/model_bounds.h"

/* Appends to `bases` (of struct wall_base) a point, relative to the minimum of `bulk`, for each vegetation
 * object of each instance that has the shape of one tree with a trunk. */
void trunk_bases_find(const struct model *model, const struct bounds *bulk, GArray *bases);
