/* Computes a model's bounds, and checks its size limits. */
#pragma once

#include "server/import/model/model.h"
#include "server/import/preprocess/aabb.h"
#include "server/scene/bounds.h"

struct mesh_bounds {
    struct aabb box; /* of the referenced vertices */
    size_t triangle_count, instance_count;
};

/* Returns one element per mesh; free with g_free. */
struct mesh_bounds *model_bounds_measure_meshes(const struct model *model);

/* Fails if the model is empty or exceeds a limit. */
bool model_bounds_check_limits(const struct model *model, const struct mesh_bounds *meshes,
                               struct error *error);

/* Returns the bounds of the transformed `box`, which contain the instance but may be larger. */
struct bounds model_instance_transform_box(const struct model_instance *instance, struct aabb box);

/* Expands `bounds` by the vertices of `instance`, whose mesh has the bounds `box`. */
void model_bounds_add_instance(struct bounds *bounds, const struct model *model,
                               const struct model_instance *instance, struct aabb box);

/* Returns the bounds of the instances `indices` without outliers; see bounds_find_bulk. */
struct bounds model_bounds_find_bulk(const struct model *model, const struct mesh_bounds *meshes,
                                     const GArray *indices);

static inline struct model_instance *model_get_instance(const struct model *model, uint32_t index)
{
    return &g_array_index(model->instances, struct model_instance, index);
}

/* Transforms `point` from mesh space to world space and subtracts `origin`. */
static inline void model_instance_transform_point(const struct model_instance *instance, const float point[3],
                                                  const double origin[3], double transformed[3])
{
    for (int i = 0; i < 3; i++) {
        const double *row = instance->world_from_mesh[i];
        transformed[i] = row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + (row[3] - origin[i]);
    }
}
