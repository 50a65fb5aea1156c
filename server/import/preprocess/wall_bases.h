/* Finds the points at which a model's walls may meet the ground, from which server/scene/ground_relief.h
 * interpolates the ground of a model that has none. The scene filters them, because that depends on the
 * adjacent models. */
#pragma once

#include "server/import/preprocess/model_bounds.h"
#include "server/scene/prepared_model.h"

/* Appends to `bases` (of struct wall_base) the lowest point of the walls in each cell of the model's ground
 * grid, and to `built_mask` (of uint8_t) its built mask. `summary` must have its bounds, source_origin and
 * triangle_count. */
void wall_bases_find(const struct model *model, const struct mesh_bounds *mesh_bounds,
                     const struct model_summary *summary, GArray *bases, GArray *built_mask);
