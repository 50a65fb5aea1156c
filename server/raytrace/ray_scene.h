/* A scene as one view shows it to rays: its visible tiles with their layer transforms, and its hidden
 * objects. The added ground is not part of it. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "common/view/render_params.h"
#include "server/raytrace/bvh_cache.h"

struct ray_tile {
    const struct scene_tile *source;
    /* world = world_from_tile * tile + origin */
    double world_from_tile[3][3], tile_from_world[3][3], origin[3];
    bool is_translation; /* both matrices are the identity */
    struct bounds bounds;
};

struct ray_scene {
    struct bvh_cache *cache;
    const struct scene *source;
    struct ray_tile *tiles;
    uint32_t tile_count;
    struct bounds bounds;  /* of `tiles` */
    uint32_t *hidden_bits; /* or NULL */
    /* The distance in meters from a surface at which float rounding cannot make a ray hit that surface. */
    double surface_offset;
    atomic_bool failed; /* a BVH could not be built, so results are invalid */
    struct error error;
};

/* `cache` and `scene` must outlive the result. */
struct ray_scene *ray_scene_create(struct bvh_cache *cache, const struct scene *scene,
                                   const struct render_params *params);
/* Accepts NULL. */
void ray_scene_free(struct ray_scene *scene);

/* Call after tracing has ended, before any result is used. */
bool ray_scene_check(const struct ray_scene *scene, struct error *error);

void ray_tile_transform_to_world(const struct ray_tile *tile, const double input[3], double output[3]);
/* The horizontal distance from `position` to the bounds of `tile`. */
double ray_tile_get_distance(const struct ray_tile *tile, const double position[3]);
