/* Selects the tree trunks that stand on the added ground, which excludes those on roofs. */
#pragma once

#include "server/scene/ground_grid.h"

/* `wall_bases` has the lowest wall base of each node or INFINITY, and `wall_ground` the heights that they
 * interpolate, or is NULL without walls. `is_interior` marks the cells within a structure. Returns a grid of
 * the accepted trunk bases of `models`. */
struct ground_grid ground_trunks_select(const struct height_grid *wall_bases, const float *wall_ground,
                                        const bool *is_interior, const struct scene_model *models,
                                        uint32_t model_count);
