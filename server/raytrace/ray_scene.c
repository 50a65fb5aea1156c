#include "server/raytrace/ray_scene.h"

#include <float.h>

#include "common/base/dvec3.h"
#include "server/scene/bounds.h"
#include "server/scene/scene_objects.h"

#define MIN_SURFACE_OFFSET 0.002 /* meters */
#define MAX_SURFACE_OFFSET 0.05

static void extend_bounds(struct bounds *bounds, const double point[3], double margin)
{
    for (int axis = 0; axis < 3; axis++) {
        bounds->min[axis] = fmin(bounds->min[axis], point[axis] - margin);
        bounds->max[axis] = fmax(bounds->max[axis], point[axis] + margin);
    }
}

void ray_tile_transform_to_world(const struct ray_tile *tile, const double input[3], double output[3])
{
    for (int axis = 0; axis < 3; axis++)
        output[axis] = dvec3_dot(tile->world_from_tile[axis], input) + tile->origin[axis];
}

static void init_tile_transform(struct ray_tile *tile, const struct layer_transform *transform,
                                const double scene_origin[3])
{
    double local_origin[3], adjugate_columns[3][3];
    dvec3_add_scaled(tile->source->origin, scene_origin, -1, local_origin);
    tile->is_translation = true;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            tile->world_from_tile[row][column] = transform->moved_from_local[row][column];
            tile->is_translation &= tile->world_from_tile[row][column] == (row == column);
        }
        tile->origin[row] = dvec3_dot(tile->world_from_tile[row], local_origin) +
                            transform->moved_from_local[row][3] + scene_origin[row];
    }
    for (int i = 0; i < 3; i++)
        dvec3_cross(tile->world_from_tile[(i + 1) % 3], tile->world_from_tile[(i + 2) % 3],
                    adjugate_columns[i]);
    double determinant = dvec3_dot(tile->world_from_tile[0], adjugate_columns[0]);
    for (int i = 0; i < 9; i++)
        tile->tile_from_world[i / 3][i % 3] = adjugate_columns[i % 3][i / 3] / determinant;
}

static void add_tile_bounds(struct ray_scene *scene, struct ray_tile *tile)
{
    const struct scene_tile *source = tile->source;
    tile->bounds = EMPTY_BOUNDS;
    for (int corner = 0; corner < 8; corner++) {
        double point[3], world_point[3], offset[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] =
                (corner >> axis & 1 ? source->bounds.max : source->bounds.min)[axis] - source->origin[axis];
        ray_tile_transform_to_world(tile, point, world_point);
        extend_bounds(&tile->bounds, world_point, MAX_SURFACE_OFFSET);
        extend_bounds(&scene->bounds, world_point, MAX_SURFACE_OFFSET);
        dvec3_add_scaled(world_point, tile->origin, -1, offset);
        scene->surface_offset =
            CLAMP(4 * FLT_EPSILON * dvec3_length(offset), scene->surface_offset, MAX_SURFACE_OFFSET);
    }
}

struct ray_scene *ray_scene_create(struct bvh_cache *cache, const struct scene *scene,
                                   const struct render_params *params)
{
    struct ray_scene *rays = g_new(struct ray_scene, 1);
    *rays = (struct ray_scene){.cache = cache,
                               .source = scene,
                               .tiles = g_new0(struct ray_tile, scene->tile_count),
                               .bounds = EMPTY_BOUNDS,
                               .hidden_bits = scene_create_hidden_bits(scene, &params->objects),
                               .surface_offset = MIN_SURFACE_OFFSET};
    for (uint32_t i = 0; i < scene->tile_count; i++) {
        const struct layer_transform *transform = &params->layers[scene->tiles[i].layer];
        if (!transform->visible || scene->tiles[i].instance_count == 0)
            continue;
        struct ray_tile *tile = &rays->tiles[rays->tile_count++];
        tile->source = &scene->tiles[i];
        init_tile_transform(tile, transform, scene->metadata->origin);
        add_tile_bounds(rays, tile);
    }
    if (rays->tile_count == 0)
        rays->bounds = scene->metadata->bounds;
    return rays;
}

void ray_scene_free(struct ray_scene *scene)
{
    if (!scene)
        return;
    g_free(scene->tiles);
    g_free(scene->hidden_bits);
    g_free(scene);
}

bool ray_scene_check(const struct ray_scene *scene, struct error *error)
{
    if (scene->failed)
        *error = scene->error;
    return !scene->failed;
}

double ray_tile_get_distance(const struct ray_tile *tile, const double position[3])
{
    const struct bounds *bounds = &tile->bounds;
    double x = position[0] - CLAMP(position[0], bounds->min[0], bounds->max[0]);
    double z = position[2] - CLAMP(position[2], bounds->min[2], bounds->max[2]);
    return sqrt(x * x + z * z);
}
