#include "server/import/preprocess/model_bounds.h"

#include "server/import/preprocess/parallel_for.h"
#include "server/scene/scene_builder.h"

#define MAX_SIZE 1e8 /* its fourth power must fit in a float */
#define MAX_INSTANCED_TRIANGLES (1U << 26)

struct mesh_bounds_context {
    const struct model *model;
    struct mesh_bounds *meshes;
};

static void measure_mesh(void *argument, size_t index)
{
    struct mesh_bounds_context *context = argument;
    const struct model_mesh *mesh = &g_array_index(context->model->meshes, struct model_mesh, index);
    struct mesh_bounds bounds = {.box = EMPTY_AABB};
    for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
        for (size_t i = 0; i < part->triangle_count; i++)
            for (int k = 0; k < 3; k++)
                bounds.box = aabb_add_point(bounds.box, vec3_load(part->positions[part->triangles[i][k]]));
        bounds.triangle_count += part->triangle_count;
    }
    context->meshes[index] = bounds;
}

struct mesh_bounds *model_bounds_measure_meshes(const struct model *model)
{
    struct mesh_bounds_context context = {model, g_new(struct mesh_bounds, model->meshes->len)};
    parallel_for(model->meshes->len, measure_mesh, &context);
    for (uint32_t i = 0; i < model->instances->len; i++)
        context.meshes[model_get_instance(model, i)->mesh].instance_count++;
    return context.meshes;
}

static void expand_bounds_transformed(struct bounds *bounds, const struct model_instance *instance,
                                      const float point[3])
{
    double transformed[3];
    model_instance_transform_point(instance, point, (double[3]){0}, transformed);
    bounds_add_point(bounds, transformed);
}

static bool is_axis_aligned(const struct model_instance *instance)
{
    for (int i = 0; i < 3; i++) {
        const double *row = instance->world_from_mesh[i];
        if ((row[0] != 0) + (row[1] != 0) + (row[2] != 0) > 1)
            return false;
    }
    return true;
}

struct bounds model_instance_transform_box(const struct model_instance *instance, struct aabb box)
{
    struct bounds bounds = EMPTY_BOUNDS;
    for (int i = 0; i < 8; i++)
        expand_bounds_transformed(&bounds, instance,
                                  (float[3]){i & 1 ? box.max.x : box.min.x, i & 2 ? box.max.y : box.min.y,
                                             i & 4 ? box.max.z : box.min.z});
    return bounds;
}

/* Transforms the vertices only if the transformed `box` extends beyond `bounds` and is not exact. */
void model_bounds_add_instance(struct bounds *bounds, const struct model *model,
                               const struct model_instance *instance, struct aabb box)
{
    struct bounds conservative = model_instance_transform_box(instance, box);
    if (is_axis_aligned(instance) || bounds_compute_protrusion(&conservative, bounds) <= 0) {
        bounds_merge(bounds, &conservative);
        return;
    }
    const struct model_mesh *mesh = &g_array_index(model->meshes, struct model_mesh, instance->mesh);
    for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++)
        for (size_t i = 0; i < part->triangle_count; i++)
            for (int k = 0; k < 3; k++)
                expand_bounds_transformed(bounds, instance, part->positions[part->triangles[i][k]]);
}

struct bulk_context {
    const struct model *model;
    const struct mesh_bounds *meshes;
    const GArray *indices;
};

static struct weighted_bounds get_instance_bounds(const void *argument, size_t index)
{
    const struct bulk_context *context = argument;
    const struct model_instance *instance =
        model_get_instance(context->model, g_array_index(context->indices, uint32_t, index));
    const struct mesh_bounds *mesh = &context->meshes[instance->mesh];
    return (struct weighted_bounds){model_instance_transform_box(instance, mesh->box),
                                    (double)mesh->triangle_count};
}

struct bounds model_bounds_find_bulk(const struct model *model, const struct mesh_bounds *meshes,
                                     const GArray *indices)
{
    return bounds_find_bulk(indices->len, get_instance_bounds,
                            &(struct bulk_context){model, meshes, indices});
}

static bool check_extent(const struct bounds *bounds, struct error *error)
{
    for (int i = 0; i < 3; i++)
        if (bounds->max[i] - bounds->min[i] > MAX_SIZE)
            return error_set(error, ERROR_LIMIT,
                             "the model's extent along %c is %g m; the limit is %g m (check its unit)",
                             "xyz"[i], bounds -> max[i] - bounds -> min[i], MAX_SIZE);
    return true;
}

bool model_bounds_check_limits(const struct model *model, const struct mesh_bounds *meshes,
                               struct error *error)
{
    if (model->layers->len > SCENE_MAX_LAYERS)
        return error_set(error, ERROR_LIMIT, "the model has %u layers; the limit is %u", model->layers->len,
                         SCENE_MAX_LAYERS);
    uint64_t total_triangle_count = 0;
    struct bounds bounds = EMPTY_BOUNDS;
    for (uint32_t i = 0; i < model->instances->len; i++) {
        const struct model_instance *instance = &g_array_index(model->instances, struct model_instance, i);
        const struct mesh_bounds *mesh = &meshes[instance->mesh];
        if (mesh->instance_count > 1 && mesh->triangle_count > MAX_INSTANCED_TRIANGLES)
            return error_set(error, ERROR_LIMIT,
                             "mesh %u has %zu triangles; the limit for a mesh with several instances is %u",
                             instance->mesh, mesh->triangle_count, MAX_INSTANCED_TRIANGLES);
        for (int k = 0; k < 12; k++) {
            double element = instance->world_from_mesh[k / 4][k % 4];
            if (!(fabs(element) < MAX_SIZE * MAX_SIZE))
                return error_set(
                    error, ERROR_MODEL,
                    "instance %u: transform element [%d][%d] is %g, out of range (magnitude limit %g)", i,
                    k / 4, k % 4, element, MAX_SIZE * MAX_SIZE);
        }
        float max_coordinate = aabb_compute_protrusion(mesh->box, (struct aabb){0});
        if (mesh->triangle_count > 0 && max_coordinate > MAX_SIZE)
            return error_set(error, ERROR_LIMIT,
                             "mesh %u has a vertex coordinate of magnitude %g; the limit is %g",
                             instance->mesh, max_coordinate, MAX_SIZE);
        if (mesh->triangle_count > 0) {
            struct bounds instance_bounds = model_instance_transform_box(instance, mesh->box);
            bounds_merge(&bounds, &instance_bounds);
        }
        total_triangle_count += mesh->triangle_count;
    }
    if (total_triangle_count == 0)
        return error_set(error, ERROR_MODEL, "the model has no triangles");
    return check_extent(&bounds, error) && scene_check_limits(total_triangle_count, 0, 0, error);
}
