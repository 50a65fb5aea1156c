#include "server/import/preprocess/instance_aggregates.h"

#include <cglm/struct/mat3.h>

#include "server/import/preprocess/partition.h"

#define MIN_MEMBER_COUNT 4
#define MIN_COVERAGE 0.1 /* of a square with the aggregate's longest side */

/* Consecutive instances of a batch. They are neighbors, because a batch is in k-d order. */
struct instance_aggregate {
    struct bounds centers;
    double silhouette_area; /* the sum, in square meters */
    double scale_sum;
};

struct aggregate_search {
    const struct model *model;
    const uint32_t *instances;
    vec3s mesh_center;
    double mesh_silhouette_area;
    double cull_error;
};

/* The mean silhouette of a convex solid is a quarter of its surface. Overlapping surfaces, such as leaves,
 * are limited to that of their box. */
static double estimate_silhouette_area(const struct indexed_mesh *mesh, struct aabb box)
{
    vec3s size = glms_vec3_sub(box.max, box.min);
    return fmin(indexed_mesh_compute_area(mesh),
                2.0 * (size.x * size.y + size.y * size.z + size.z * size.x)) /
           4;
}

static struct instance_aggregate measure_instance(const struct aggregate_search *search, uint32_t index)
{
    const struct model_instance *instance = model_get_instance(search->model, search->instances[index]);
    mat3s linear;
    for (int i = 0; i < 9; i++)
        linear.raw[i / 3][i % 3] = (float)instance->world_from_mesh[i / 3][i % 3];
    double scale = cbrtf(fabsf(glms_mat3_det(linear)));
    double center[3];
    model_instance_transform_point(instance, search->mesh_center.raw, (double[3]){0}, center);
    struct instance_aggregate aggregate = {EMPTY_BOUNDS, search->mesh_silhouette_area * scale * scale, scale};
    bounds_add_point(&aggregate.centers, center);
    return aggregate;
}

/* Raises search->cull_error for the instances of `span`, and for each half of them in turn. */
static struct instance_aggregate measure_span(struct aggregate_search *search, struct index_span span)
{
    if (span.count == 1)
        return measure_instance(search, span.first);
    uint32_t left_count = span.count / 2;
    struct instance_aggregate sum = measure_span(search, (struct index_span){span.first, left_count});
    struct instance_aggregate right =
        measure_span(search, (struct index_span){span.first + left_count, span.count - left_count});
    bounds_merge(&sum.centers, &right.centers);
    sum.silhouette_area += right.silhouette_area;
    sum.scale_sum += right.scale_sum;
    double side = fmax(bounds_get_width(&sum.centers), sum.centers.max[1] - sum.centers.min[1]);
    if (span.count >= MIN_MEMBER_COUNT && sum.silhouette_area > MIN_COVERAGE * side * side)
        search->cull_error = fmax(search->cull_error, sqrt(sum.silhouette_area) * span.count / sum.scale_sum);
    return sum;
}

float instance_aggregates_compute_cull_error(const struct mesh_batch *batch, const struct model *model,
                                             const struct indexed_mesh *mesh)
{
    struct aabb box = indexed_mesh_compute_aabb(mesh);
    struct aggregate_search search = {model, (const uint32_t *)batch->instances->data, aabb_get_center(box),
                                      estimate_silhouette_area(mesh, box), 0};
    measure_span(&search, (struct index_span){0, batch->instances->len});
    return isfinite(search.cull_error) ? (float)search.cull_error : 0;
}
