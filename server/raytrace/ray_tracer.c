#include "server/raytrace/ray_tracer.h"

#include "common/base/dvec3.h"
#include "server/raytrace/occluder_cone.h"
#include "server/raytrace/tile_query.h"
#include "server/scene/scene_objects.h"

/* The tiles are sorted again when a ray starts this far from the previous sort position, in meters. */
#define MAX_SORT_OFFSET 200.0
/* Culling by an occluder saves time only if this many packets follow. */
#define MIN_CULLED_PACKET_COUNT 16

struct sorted_tile {
    double distance; /* horizontal, from `sort_position` */
    uint32_t index;
};

struct ray_tracer {
    struct ray_scene *scene;
    const struct tile_bvh **bvhs; /* for each tile; NULL unless acquired */
    /* Near tiles are traced first, so the BVH of a far tile is built only for a ray that gets there. */
    struct sorted_tile *sorted_tiles;
    double sort_position[3];
};

struct ray_tracer *ray_tracer_create(struct ray_scene *scene)
{
    struct ray_tracer *tracer = g_new(struct ray_tracer, 1);
    *tracer = (struct ray_tracer){.scene = scene,
                                  .bvhs = g_new0(const struct tile_bvh *, scene->tile_count),
                                  .sorted_tiles = g_new0(struct sorted_tile, scene->tile_count + 1),
                                  .sort_position = {INFINITY, 0, 0}};
    return tracer;
}

static void release_bvhs(struct ray_tracer *tracer)
{
    for (uint32_t i = 0; i < tracer->scene->tile_count; i++)
        if (g_steal_pointer(&tracer->bvhs[i]))
            bvh_cache_release(tracer->scene->cache, tracer->scene->tiles[i].source);
}

void ray_tracer_free(struct ray_tracer *tracer)
{
    release_bvhs(tracer);
    g_free(tracer->bvhs);
    g_free(tracer->sorted_tiles);
    g_free(tracer);
}

const struct ray_scene *ray_tracer_get_scene(const struct ray_tracer *tracer)
{
    return tracer->scene;
}

/* The result is valid until the next call. On failure, marks the scene as failed and returns NULL. */
static const struct tile_bvh *get_bvh(struct ray_tracer *tracer, uint32_t index)
{
    struct ray_scene *scene = tracer->scene;
    if (tracer->bvhs[index] || scene->failed)
        return tracer->bvhs[index];
    if (bvh_cache_is_over_budget(scene->cache))
        release_bvhs(tracer);
    struct error error;
    tracer->bvhs[index] = bvh_cache_acquire(scene->cache, scene->tiles[index].source, &error);
    if (!tracer->bvhs[index] && !atomic_exchange(&scene->failed, true))
        scene->error = error;
    return tracer->bvhs[index];
}

static int compare_tile_distances(const void *first, const void *second)
{
    const struct sorted_tile *a = first, *b = second;
    return a->distance != b->distance ? (a->distance > b->distance ? 1 : -1) : (int)(a->index - b->index);
}

/* Sorts the tiles for rays from `origin`. Returns an upper bound of the `distance` of the tiles within
 * `range` of it. */
static double sort_tiles(struct ray_tracer *tracer, const double origin[3], double range)
{
    const struct ray_scene *scene = tracer->scene;
    double offset = fabs(origin[0] - tracer->sort_position[0]) + fabs(origin[2] - tracer->sort_position[2]);
    if (offset <= MAX_SORT_OFFSET)
        return range + offset;
    memcpy(tracer->sort_position, origin, sizeof tracer->sort_position);
    for (uint32_t i = 0; i < scene->tile_count; i++)
        tracer->sorted_tiles[i] = (struct sorted_tile){ray_tile_get_distance(&scene->tiles[i], origin), i};
    qsort(tracer->sorted_tiles, scene->tile_count, sizeof *tracer->sorted_tiles, compare_tile_distances);
    return range;
}

/* The slab test. Narrows `interval`, a range of distances along the ray, to the part inside `bounds`. */
static bool clip_ray(const struct bounds *bounds, const double origin[3], const double direction[3],
                     double interval[2])
{
    for (int axis = 0; axis < 3; axis++) {
        double inverse = 1 / (direction[axis] == 0 ? 1e-30 : direction[axis]);
        double a = (bounds->min[axis] - origin[axis]) * inverse,
               b = (bounds->max[axis] - origin[axis]) * inverse;
        interval[0] = MAX(interval[0], MIN(a, b));
        interval[1] = MIN(interval[1], MAX(a, b));
    }
    return interval[0] <= interval[1];
}

/* Returns false if the tile has no BVH. */
static bool begin_tile_query(struct tile_query *query, struct ray_tracer *tracer, uint32_t index)
{
    const struct tile_bvh *bvh = get_bvh(tracer, index);
    if (bvh)
        tile_query_set_tile(query, tracer->scene, index, bvh);
    return bvh != NULL;
}

static void transform_vector_to_tile(const struct ray_tile *tile, const double vector[3], float output[3])
{
    for (int axis = 0; axis < 3; axis++)
        output[axis] =
            (float)(tile->is_translation ? vector[axis] : dvec3_dot(tile->tile_from_world[axis], vector));
}

/* Starting at the tile's boundary keeps the precision of a ray from a distant origin. */
static struct RTCRay create_embree_ray(const struct tile_query *query, double max_distance)
{
    double start[3];
    float origin[3], direction[3];
    dvec3_add_scaled(query->ray->origin, query->tile->origin, -1, start);
    dvec3_add_scaled(start, query->ray->direction, query->start_distance, start);
    transform_vector_to_tile(query->tile, start, origin);
    transform_vector_to_tile(query->tile, query->ray->direction, direction);
    return (struct RTCRay){.org_x = origin[0],
                           .org_y = origin[1],
                           .org_z = origin[2],
                           .dir_x = direction[0],
                           .dir_y = direction[1],
                           .dir_z = direction[2],
                           .tfar = (float)(max_distance - query->start_distance),
                           .mask = UINT32_MAX};
}

/* Finds all hits if `all_hits` is set, else the nearest if `nearest_hit` is set, else any. */
static bool trace_ray(struct ray_tracer *tracer, const struct ray *ray, struct ray_hit *nearest_hit,
                      GArray *all_hits)
{
    const struct ray_scene *scene = tracer->scene;
    double scene_interval[2] = {0, ray->max_distance};
    if (!clip_ray(&scene->bounds, ray->origin, ray->direction, scene_interval))
        return false;
    double horizontal = sqrt(ray->direction[0] * ray->direction[0] + ray->direction[2] * ray->direction[2]);
    double max_tile_distance = sort_tiles(tracer, ray->origin, scene_interval[1] * horizontal);
    struct tile_query query = {.kind = ray->kind, .ray = ray, .all_hits = all_hits};
    bool has_hit = false;
    for (uint32_t i = 0; i < scene->tile_count && tracer->sorted_tiles[i].distance <= max_tile_distance;
         i++) {
        uint32_t index = tracer->sorted_tiles[i].index;
        double interval[2] = {0, has_hit ? nearest_hit->distance : ray->max_distance};
        if (!clip_ray(&scene->tiles[index].bounds, ray->origin, ray->direction, interval) ||
            !begin_tile_query(&query, tracer, index))
            continue;
        query.start_distance = interval[0];
        struct RTCRayHit embree_ray = {
            create_embree_ray(&query, interval[1]),
            {.geomID = RTC_INVALID_GEOMETRY_ID, .instID = {RTC_INVALID_GEOMETRY_ID}},
        };
        if (!nearest_hit && !all_hits) {
            embree_test_occlusion(&query.embree, query.bvh->scene, &embree_ray.ray);
            if (embree_ray.ray.tfar < 0)
                return true;
            continue;
        }
        embree_intersect(&query.embree, query.bvh->scene, &embree_ray);
        if (nearest_hit && embree_ray.hit.geomID != RTC_INVALID_GEOMETRY_ID) {
            *nearest_hit = tile_query_describe_hit(&query, &embree_ray.hit, embree_ray.ray.tfar);
            has_hit = true;
        }
    }
    return has_hit;
}

bool ray_tracer_find_hit(struct ray_tracer *tracer, const struct ray *ray, struct ray_hit *hit)
{
    return trace_ray(tracer, ray, hit, NULL);
}

static int compare_hits(const void *first, const void *second)
{
    const struct ray_hit *a = first, *b = second;
    return a->distance != b->distance ? (a->distance < b->distance ? 1 : -1) : (int)(a->object - b->object);
}

void ray_tracer_find_all_hits(struct ray_tracer *tracer, const struct ray *ray, GArray *hits)
{
    g_array_set_size(hits, 0);
    trace_ray(tracer, ray, NULL, hits);
    g_array_sort(hits, compare_hits);
}

bool ray_tracer_is_occluded(struct ray_tracer *tracer, const struct ray *ray)
{
    return trace_ray(tracer, ray, NULL, NULL);
}

static void get_lane_direction(const struct ray_packet *packet, int lane, double direction[3])
{
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = packet->directions[axis][lane];
}

static bool does_packet_enter_tile(const struct ray_tile *tile, const double origin[3],
                                   const struct ray_packet *packet, uint8_t mask)
{
    for (int lane = 0; lane < PACKET_SIZE; lane++) {
        double direction[3], interval[2] = {0, INFINITY};
        get_lane_direction(packet, lane, direction);
        if (mask >> lane & 1 && clip_ray(&tile->bounds, origin, direction, interval))
            return true;
    }
    return false;
}

/* `rays` has the origin. Returns the lanes of `mask` that are not occluded. */
static uint8_t trace_packet(struct tile_query *query, struct RTCRay8 *rays, const struct ray_packet *packet,
                            uint8_t mask)
{
    memcpy(rays->dir_x, packet->directions[0], sizeof rays->dir_x);
    memcpy(rays->dir_y, packet->directions[1], sizeof rays->dir_y);
    memcpy(rays->dir_z, packet->directions[2], sizeof rays->dir_z);
    for (int lane = 0; !query->tile->is_translation && lane < PACKET_SIZE; lane++) {
        double direction[3];
        float transformed[3];
        get_lane_direction(packet, lane, direction);
        transform_vector_to_tile(query->tile, direction, transformed);
        rays->dir_x[lane] = transformed[0];
        rays->dir_y[lane] = transformed[1];
        rays->dir_z[lane] = transformed[2];
    }
    _Alignas(32) int valid[PACKET_SIZE];
    for (int lane = 0; lane < PACKET_SIZE; lane++) {
        valid[lane] = -(mask >> lane & 1);
        rays->tfar[lane] = INFINITY;
    }
    embree_test_packet_occlusion(&query->embree, query->bvh->scene, valid, rays);
    unsigned occluded = 0;
    for (int lane = 0; lane < PACKET_SIZE; lane++)
        occluded |= (unsigned)(rays->tfar[lane] < 0) << lane;
    return mask & ~occluded;
}

static void init_packet_origin(struct RTCRay8 *rays, const struct ray_tile *tile, const double origin[3])
{
    double offset[3];
    float tile_origin[3];
    dvec3_add_scaled(origin, tile->origin, -1, offset);
    transform_vector_to_tile(tile, offset, tile_origin);
    memset(rays, 0, sizeof *rays);
    for (int lane = 0; lane < PACKET_SIZE; lane++) {
        rays->org_x[lane] = tile_origin[0];
        rays->org_y[lane] = tile_origin[1];
        rays->org_z[lane] = tile_origin[2];
        rays->mask[lane] = UINT32_MAX;
    }
}

/* Clears the bits of the rays that the query's recorded occluder stops too. */
static void cull_by_occluder(struct tile_query *query, const double origin[3],
                             const struct ray_packet *packets, size_t count, uint8_t *masks)
{
    query->has_occluder = false;
    struct hit_triangle triangle = tile_query_find_triangle(query, &query->occluder);
    if (query->bvh->has_transparency && query->bvh->alpha_tests[triangle.material])
        return;
    double vertices[3][3];
    hit_triangle_compute_world_vertices(query->tile, &triangle, vertices);
    struct occluder_cone cone;
    if (occluder_cone_init(&cone, origin, vertices, query->scene->surface_offset))
        occluder_cone_cull_packets(&cone, packets, count, masks);
}

void ray_tracer_trace_packets(struct ray_tracer *tracer, const double origin[3], enum ray_kind kind,
                              const struct ray_packet *packets, size_t count, uint8_t *masks)
{
    const struct ray_scene *scene = tracer->scene;
    sort_tiles(tracer, origin, 0);
    float min_slope = 0; /* of the packets that are still unoccluded */
    for (uint32_t n = 0; n < scene->tile_count && isfinite(min_slope); n++) {
        uint32_t index = tracer->sorted_tiles[n].index;
        const struct ray_tile *tile = &scene->tiles[index];
        /* A ray that is steeper than `max_slope` passes over the tile. */
        double distance = ray_tile_get_distance(tile, origin);
        double max_slope = (tile->bounds.max[1] - origin[1]) / MAX(distance, 1e-30);
        if (max_slope < min_slope)
            continue;
        struct tile_query query = {.kind = kind, .records_occluders = count > MIN_CULLED_PACKET_COUNT};
        struct RTCRay8 rays;
        min_slope = INFINITY;
        for (size_t i = 0; i < count; i++) {
            if (masks[i] && packets[i].min_slope <= max_slope &&
                (distance == 0 || does_packet_enter_tile(tile, origin, &packets[i], masks[i]))) {
                if (!query.bvh) {
                    if (!begin_tile_query(&query, tracer, index))
                        return;
                    init_packet_origin(&rays, tile, origin);
                }
                masks[i] = trace_packet(&query, &rays, &packets[i], masks[i]);
                if (query.has_occluder)
                    cull_by_occluder(&query, origin, packets + i + 1, count - i - 1, masks + i + 1);
            }
            if (masks[i])
                min_slope = MIN(min_slope, packets[i].min_slope);
        }
    }
}

void ray_tracer_visit_triangles(struct ray_tracer *tracer, uint32_t tile_index,
                                const struct object_set *objects, triangle_visitor *visit, void *context)
{
    struct tile_query query = {0};
    if (!begin_tile_query(&query, tracer, tile_index))
        return;
    const struct scene_tile *tile = query.tile->source;
    for (uint32_t instance = 0; instance < tile->instance_count; instance++) {
        uint32_t instance_object = tile->model->instances[tile->first_instance + instance].object;
        if (instance_object != NO_INDEX &&
            !object_set_contains(objects, tile->first_object + instance_object))
            continue;
        const struct bvh_mesh *mesh = &query.bvh->meshes[query.bvh->instance_meshes[instance]];
        for (uint32_t i = 0; i < mesh->triangles.triangle_count; i++) {
            struct hit_triangle triangle = tile_query_find_triangle(
                &query,
                &(struct RTCHit){.primID = i, .geomID = instance, .instID = {RTC_INVALID_GEOMETRY_ID}});
            if (!object_set_contains(objects, triangle.object) || query.bvh->alpha_tests[triangle.material])
                continue;
            double vertices[3][3];
            hit_triangle_compute_world_vertices(query.tile, &triangle, vertices);
            visit(context, triangle.object, vertices);
        }
    }
}
