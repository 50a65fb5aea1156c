/* The added ground of a scene whose buildings stand at different heights: a grid of heights, interpolated
 * from the bases of their walls and of tree trunks. The renderer and the rays both read it. It is immutable.
 */
#pragma once

#include "server/scene/height_grid.h"
#include "server/scene/scene.h"

struct ground_relief {
    struct height_grid *grid; /* in world space, with a height from 0 to max_height at each node */
    float max_height;
    double median_height; /* of the wall bases, or else of the trunk bases, in world space */
};

/* `metadata` must have its bulk_bounds and its ground. Returns NULL if the scene has a ground of its own, or
 * a plane at its ground_height fits. The models from index `site_model_count` contribute only their trunks.
 */
struct ground_relief *ground_relief_create(const struct scene_model *models, uint32_t site_model_count,
                                           uint32_t model_count, const struct scene_metadata *metadata);
/* Whether a scene that a view adds has trees over an area, as a tree inventory has, and is not one object. */
bool ground_relief_accepts_trunks_of(const struct scene *added);
/* Accepts NULL. */
void ground_relief_free(struct ground_relief *relief);

/* Interpolates bilinearly. Beyond the grid, the heights of its border continue. */
double ground_relief_get_height(const struct ground_relief *relief, double x, double z);

/* Returns the distance at which a ray that starts above the ground first meets it, or INFINITY if that is
 * beyond `max_distance`. `direction` has unit length. Follows shaders/geometry/added_ground.glsl. */
double ground_relief_intersect_ray(const struct ground_relief *relief, const double origin[3],
                                   const double direction[3], double max_distance);
