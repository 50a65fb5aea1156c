#include "server/raytrace/tile_query.h"

#include "common/base/dvec3.h"
#include "server/scene/scene_objects.h"

/* In steradians. Culling by a smaller occluder saves no time. */
#define MIN_OCCLUDER_SOLID_ANGLE 0.04F

struct hit_triangle tile_query_find_triangle(const struct tile_query *query, const struct RTCHit *hit)
{
    const struct scene_tile *tile = query->tile->source;
    uint32_t instance = hit->instID[0] != RTC_INVALID_GEOMETRY_ID ? hit->instID[0] : hit->geomID;
    struct hit_triangle triangle = {.instance = &tile->model->instances[tile->first_instance + instance],
                                    .mesh = &query->bvh->meshes[query->bvh->instance_meshes[instance]],
                                    .index = hit->primID};
    triangle.material = triangle.mesh->triangles.materials[hit->primID];
    triangle.object =
        scene_tile_get_object(tile, triangle.instance, triangle.mesh->triangles.objects[hit->primID]);
    return triangle;
}

static enum object_class get_object_class(const struct tile_query *query, const struct hit_triangle *triangle)
{
    const struct scene_tile *tile = query->tile->source;
    return tile->model->objects[triangle->object - tile->first_object].object_class;
}

static bool is_foliage(const struct tile_query *query, const struct hit_triangle *triangle)
{
    return query->bvh->alpha_tests[triangle->material] ||
           get_object_class(query, triangle) == OBJECT_VEGETATION;
}

static bool is_hit_accepted(const struct tile_query *query, const struct RTCHit *hit)
{
    struct hit_triangle triangle = tile_query_find_triangle(query, hit);
    const struct alpha_test *alpha_test = query->bvh->alpha_tests[triangle.material];
    bool is_glass = query->tile->source->model->materials[triangle.material].flags & MATERIAL_GLASS;
    if (hidden_bits_contain(query->scene->hidden_bits, triangle.object) ||
        (query->kind == RAY_LIGHT && is_glass) ||
        (query->kind == RAY_ENCLOSURE && is_foliage(query, &triangle)))
        return false;
    return !alpha_test ||
           alpha_test_is_opaque(alpha_test, &triangle.mesh->triangles, triangle.index, hit->u, hit->v);
}

void hit_triangle_compute_world_vertices(const struct ray_tile *tile, const struct hit_triangle *triangle,
                                         double vertices[3][3])
{
    const struct mesh_triangles *triangles = &triangle->mesh->triangles;
    for (int i = 0; i < 3; i++) {
        float position[3];
        memcpy(position, triangles->positions[triangles->indices[triangle->index][i]], sizeof position);
        if (triangle->mesh->scene)
            instance_transform_point(triangle->instance, position, position);
        ray_tile_transform_to_world(tile, (double[]){position[0], position[1], position[2]}, vertices[i]);
    }
}

static void compute_world_normal(const struct tile_query *query, const struct hit_triangle *triangle,
                                 double normal[3])
{
    double vertices[3][3];
    hit_triangle_compute_world_vertices(query->tile, triangle, vertices);
    dvec3_add_scaled(vertices[1], vertices[0], -1, vertices[1]);
    dvec3_add_scaled(vertices[2], vertices[0], -1, vertices[2]);
    dvec3_cross(vertices[1], vertices[2], normal);
    dvec3_normalize(normal);
}

struct ray_hit tile_query_describe_hit(const struct tile_query *query, const struct RTCHit *embree_hit,
                                       float distance)
{
    struct hit_triangle triangle = tile_query_find_triangle(query, embree_hit);
    struct ray_hit hit = {.distance = query->start_distance + distance,
                          .is_foliage = is_foliage(query, &triangle),
                          .object = triangle.object,
                          .layer = query->tile->source->layer,
                          .object_class = get_object_class(query, &triangle)};
    dvec3_add_scaled(query->ray->origin, query->ray->direction, hit.distance, hit.position);
    compute_world_normal(query, &triangle, hit.normal);
    hit.is_front_face = dvec3_dot(hit.normal, query->ray->direction) < 0;
    const struct mesh_triangles *triangles = &triangle.mesh->triangles;
    uint32_t vertex_color = triangles->attributes
                                ? triangles->attributes[triangles->indices[triangle.index][0]].color
                                : UINT32_MAX;
    const float *material_color =
        (const float *)&query->tile->source->model->materials[triangle.material].color;
    for (int axis = 0; axis < 3; axis++) {
        hit.normal[axis] = (hit.is_front_face ? hit.normal[axis] : -hit.normal[axis]) + 0.0;
        float channel = (float)(vertex_color >> 8 * axis & 255) / 255;
        hit.color[axis] = material_color[axis] * channel * channel; /* a gamma of 2 approximates sRGB */
    }
    return hit;
}

/* Embree's accessors for C have no RTCHitN or RTCRayN, whose fields are those of RTCHit and RTCRay, each with
 * N lanes. */
#define GET_RAY_FIELD(arguments, field, lane)                                                                \
    ((const float *)(arguments)                                                                              \
         ->ray)[offsetof(struct RTCRay, field) / sizeof(float) * (arguments)->N + (lane)]

static struct RTCHit get_lane_hit(const struct RTCFilterFunctionNArguments *arguments, unsigned lane)
{
    uint32_t fields[sizeof(struct RTCHit) / sizeof(uint32_t)] = {0};
    for (size_t i = 0; i <= offsetof(struct RTCHit, instID) / sizeof(uint32_t); i++)
        memcpy(&fields[i], (const uint32_t *)arguments->hit + i * arguments->N + lane, sizeof fields[i]);
    struct RTCHit hit;
    memcpy(&hit, fields, sizeof hit);
    return hit;
}

/* Estimates the solid angle from the hit alone, because loading the triangle's vertices misses the cache. The
 * length of Embree's geometric normal is twice the triangle's area. */
static bool is_large_occluder(const struct RTCFilterFunctionNArguments *arguments, unsigned lane,
                              const struct RTCHit *hit)
{
    float distance = GET_RAY_FIELD(arguments, tfar, lane);
    float projected_area = fabsf(hit->Ng_x * GET_RAY_FIELD(arguments, dir_x, lane) +
                                 hit->Ng_y * GET_RAY_FIELD(arguments, dir_y, lane) +
                                 hit->Ng_z * GET_RAY_FIELD(arguments, dir_z, lane)) /
                           2;
    return projected_area > MIN_OCCLUDER_SOLID_ANGLE * distance * distance;
}

static void filter_hits(const struct RTCFilterFunctionNArguments *arguments)
{
    struct tile_query *query = (struct tile_query *)arguments->context;
    for (unsigned lane = 0; lane < arguments->N; lane++) {
        if (!arguments->valid[lane])
            continue;
        struct RTCHit hit = get_lane_hit(arguments, lane);
        if (query->rejects_hits && !is_hit_accepted(query, &hit)) {
            arguments->valid[lane] = 0;
        } else if (query->all_hits) {
            struct ray_hit description =
                tile_query_describe_hit(query, &hit, GET_RAY_FIELD(arguments, tfar, lane));
            g_array_append_val(query->all_hits, description);
            arguments->valid[lane] = 0;
        } else {
            if (query->records_occluders && is_large_occluder(arguments, lane, &hit)) {
                query->occluder = hit;
                query->has_occluder = true;
            }
            if (!query->rejects_hits)
                return; /* every lane is accepted */
        }
    }
}

void tile_query_set_tile(struct tile_query *query, const struct ray_scene *scene, uint32_t index,
                         const struct tile_bvh *bvh)
{
    query->scene = scene;
    query->tile = &scene->tiles[index];
    query->bvh = bvh;
    query->rejects_hits =
        query->bvh->has_transparency || query->scene->hidden_bits || query->kind == RAY_ENCLOSURE;
    bool needs_filter = query->rejects_hits || query->all_hits || query->records_occluders;
    embree_init_query(&query->embree, needs_filter ? filter_hits : NULL);
}
