#include "server/import/preprocess/connected_components.h"

#include "server/import/preprocess/component_labeling.h"
#include "server/import/preprocess/parallel_for.h"

#define FLAT_COSINE 0.9998F /* a vertex normal within about 1 degree of the geometric normal */

static bool is_flat_shaded(const struct indexed_mesh *mesh, const struct mesh_triangle *triangle)
{
    vec3s normal = triangle_compute_normal(mesh, triangle);
    float min_dot = FLAT_COSINE * glms_vec3_norm(normal);
    for (int k = 0; k < 3; k++)
        if (fabsf(glms_vec3_dot(normal, normal_unpack(mesh->vertices[triangle->indices[k]].normal))) <
            min_dot)
            return false;
    return true;
}

/* Removes the normals of flat-shaded components, so that their split vertices can be welded. */
static void drop_flat_normals(struct indexed_mesh *mesh)
{
    g_autofree bool *is_smooth = g_new0(bool, mesh->triangle_count);
    for (struct mesh_triangle *triangle = mesh->triangles; triangle < mesh->triangles + mesh->triangle_count;
         triangle++)
        if (triangle->material_key & CLUSTER_HAS_NORMALS && !is_smooth[triangle->component])
            is_smooth[triangle->component] = !is_flat_shaded(mesh, triangle);
    for (struct mesh_triangle *triangle = mesh->triangles; triangle < mesh->triangles + mesh->triangle_count;
         triangle++)
        if (!is_smooth[triangle->component])
            triangle->material_key &= ~CLUSTER_HAS_NORMALS;
}

/* Sets CLUSTER_SOLID on a closed, opaque component of one object. Hiding one of several would open it. */
static void mark_if_solid(const struct mesh_component *component, const struct Material *materials)
{
    const struct indexed_mesh *submesh = &component->submesh;
    for (uint32_t i = 0; i < submesh->triangle_count; i++)
        if (triangle_get_material(&submesh->triangles[i], materials)->flags &
            (MATERIAL_MASKED | MATERIAL_GLASS))
            return;
    if (component->boundary_hash != 0 || !indexed_mesh_has_one_object(submesh))
        return;
    /* Orient the triangles outward. A double-sided sheet has zero volume, so either winding is valid. */
    bool is_inverted = indexed_mesh_compute_volume(submesh) < 0;
    for (uint32_t i = 0; i < submesh->triangle_count; i++) {
        submesh->triangles[i].material_key |= CLUSTER_SOLID;
        if (is_inverted)
            triangle_flip_winding(&submesh->triangles[i]);
    }
}

/* Returns the first principal component of the vertex positions. */
static vec3s compute_principal_axis(const struct mesh_component *const *components, size_t count,
                                    struct aabb box)
{
    vec3s center = aabb_get_center(box);
    float inverse_size = 1 / (aabb_get_diagonal(box) + FLT_MIN);
    vec3s covariance[3] = {0};
    vec3s axis = {0};

    /* Accumulate the covariance about the center of `box`. */
    for (size_t c = 0; c < count; c++) {
        const struct indexed_mesh *submesh = &components[c]->submesh;
        for (uint32_t i = submesh->first_vertex; i < submesh->first_vertex + submesh->vertex_count; i++) {
            vec3s offset =
                glms_vec3_scale(glms_vec3_sub(submesh->vertices[i].position, center), inverse_size);
            for (int k = 0; k < 3; k++)
                covariance[k] = glms_vec3_muladds(offset, offset.raw[k], covariance[k]);
        }
    }

    /* Power iteration, starting from the longest column. */
    for (int k = 0; k < 3; k++)
        if (glms_vec3_norm2(covariance[k]) > glms_vec3_norm2(axis))
            axis = covariance[k];
    for (int step = 0; step < 4; step++)
        axis = glms_vec3_normalize(
            (vec3s){{glms_vec3_dot(covariance[0], axis), glms_vec3_dot(covariance[1], axis),
                     glms_vec3_dot(covariance[2], axis)}});
    return axis;
}

float components_compute_width(const struct mesh_component *const *components, size_t count)
{
    struct aabb box = EMPTY_AABB;
    for (size_t c = 0; c < count; c++)
        box = aabb_merge(box, components[c]->box);
    vec3s axis = compute_principal_axis(components, count, box);
    float max_squared_distance = 0;
    for (size_t c = 0; c < count; c++) {
        const struct indexed_mesh *submesh = &components[c]->submesh;
        for (uint32_t i = submesh->first_vertex; i < submesh->first_vertex + submesh->vertex_count; i++) {
            vec3s offset = glms_vec3_sub(submesh->vertices[i].position, aabb_get_center(box));
            max_squared_distance =
                glm_max(max_squared_distance, glms_vec3_norm2(glms_vec3_cross(offset, axis)));
        }
    }
    return 2 * sqrtf(max_squared_distance);
}

struct component_analysis_context {
    struct mesh_component *components;
    const struct Material *materials;
};

static void analyze_component(void *argument, size_t index)
{
    const struct component_analysis_context *context = argument;
    struct mesh_component *component = &context->components[index];
    component->box = indexed_mesh_compute_aabb(&component->submesh);
    component->boundary_hash = indexed_mesh_hash_boundary(&component->submesh);
    component->area = indexed_mesh_compute_area(&component->submesh);
    component->width = components_compute_width(&(const struct mesh_component *){component}, 1);
    mark_if_solid(component, context->materials);
}

GArray *components_find(struct indexed_mesh *mesh, const struct Material *materials)
{
    components_label(mesh);
    drop_flat_normals(mesh);
    indexed_mesh_normalize(mesh);
    GArray *components = g_array_new(FALSE, FALSE, sizeof(struct mesh_component));
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_COMPONENT, &submesh);)
        g_array_append_vals(components, &(struct mesh_component){.submesh = submesh}, 1);
    parallel_for(components->len, analyze_component,
                 &(struct component_analysis_context){(struct mesh_component *)components->data, materials});
    return components;
}
