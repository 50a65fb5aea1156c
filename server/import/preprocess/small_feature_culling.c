#include "server/import/preprocess/small_feature_culling.h"

#include "server/import/preprocess/mesh_distance.h"
#include "server/import/preprocess/panel_detection.h"
#include "server/import/preprocess/row_merging.h"
#include "server/import/preprocess/union_find.h"

#define SCALE_RATIO 4.0F        /* maximum width ratio between components of the same scale */
#define SOLID_MAX_DISTANCE 1.5F /* between members of an aggregate, in component widths */
#define LEAF_MAX_DISTANCE 4.0F  /* larger, because overlapping layers of leaves fill a tree's silhouette */
#define MAX_HOSTS 8
#define INSTANCED_ERROR_FACTOR 4.0F

struct feature_culling_context {
    struct mesh_component *components;
    uint32_t count;
    const struct Material *materials;
    bool has_dense_instances;
    struct distance_target **distance_targets; /* created lazily */
    bool *is_attached, *is_inset;
};

static struct bvh build_component_bvh(const struct feature_culling_context *context, const uint32_t *indices,
                                      uint32_t count)
{
    g_autofree struct aabb *boxes = g_new(struct aabb, count);
    for (uint32_t i = 0; i < count; i++)
        boxes[i] = context->components[indices[i]].box;
    struct bvh tree;
    bvh_init(&tree, boxes, count);
    return tree;
}

static bool is_solid(const struct mesh_component *component)
{
    return component->submesh.triangles->material_key & CLUSTER_SOLID;
}

/* The object counts too: a detail must not be culled in favor of a host that a view can hide separately. */
static bool has_same_appearance(const struct indexed_mesh *mesh, const struct mesh_triangle *a,
                                const struct mesh_triangle *b)
{
    uint32_t color = mesh->vertices[a->indices[0]].attribute.color;
    for (int k = 0; k < 3; k++)
        if (mesh->vertices[b->indices[k]].attribute.color != color)
            return false;
    return mesh->vertices[a->indices[0]].object == mesh->vertices[b->indices[0]].object &&
           a->material_key >> MATERIAL_KEY_INDEX_SHIFT == b->material_key >> MATERIAL_KEY_INDEX_SHIFT;
}

static bool has_uniform_color(const struct feature_culling_context *context,
                              const struct indexed_mesh *submesh)
{
    for (uint32_t i = 0; i < submesh->triangle_count; i++)
        if (!has_same_appearance(submesh, submesh->triangles, &submesh->triangles[i]))
            return false;
    return triangle_get_material(submesh->triangles, context->materials)->first_texel == NO_INDEX;
}

/* Whether `component` is open, opaque and nearly planar, so that it may fill a hole in a larger surface. */
static bool is_opaque_sheet(const struct feature_culling_context *context,
                            const struct mesh_component *component)
{
    if (is_solid(component) ||
        triangle_get_material(component->submesh.triangles, context->materials)->flags & MATERIAL_MASKED)
        return false;
    /* The vector area equals the surface area only for a planar surface. */
    vec3s sum = {0};
    for (uint32_t i = 0; i < component->submesh.triangle_count; i++)
        sum = glms_vec3_add(sum,
                            triangle_compute_normal(&component->submesh, &component->submesh.triangles[i]));
    return glms_vec3_norm(sum) / 2 > 0.8F * component->area;
}

/* Returns the distance by which `detail` protrudes from `host`. The result is at least `limit` if the
 * distance exceeds it or the two differ in material or color. */
static float measure_protrusion(struct feature_culling_context *context, const struct mesh_component *detail,
                                uint32_t host, float limit)
{
    if (!context->distance_targets[host]) {
        context->distance_targets[host] = g_new(struct distance_target, 1);
        distance_target_init(context->distance_targets[host], &context->components[host].submesh);
    }
    const struct distance_target *target = context->distance_targets[host];
    struct distance_query query = {
        .samples_per_edge = detail->submesh.triangle_count <= SMALL_COMPONENT_MAX_TRIANGLES ? 5 : 2,
        .distance = limit / 1024,
        .early_exit_distance = limit};
    mesh_distance_measure(target, &detail->submesh, &query);
    return has_same_appearance(&target->mesh, detail->submesh.triangles,
                               &target->mesh.triangles[query.nearest_triangle])
               ? query.distance
               : limit;
}

/* A host must be larger, and its sorted range of materials must include the detail's. */
static bool can_host_detail(const struct mesh_component *host, const struct mesh_component *detail)
{
    const struct mesh_triangle *first = host->submesh.triangles;
    uint32_t material = detail->submesh.triangles->material_key >> MATERIAL_KEY_INDEX_SHIFT;
    return host->area > detail->area && first->material_key >> MATERIAL_KEY_INDEX_SHIFT <= material &&
           first[host->submesh.triangle_count - 1].material_key >> MATERIAL_KEY_INDEX_SHIFT >= material;
}

/* Lowers the cull error of component `index` to its smallest protrusion from a nearby host. */
static void try_attach_detail(struct feature_culling_context *context, const struct bvh *tree, uint32_t index)
{
    struct mesh_component *detail = &context->components[index];
    bool is_planar = is_opaque_sheet(context, detail);
    detail->cull_error = detail->width;
    /* A host within cull_error of the whole detail is also within cull_error of its center. */
    vec3s center = aabb_get_center(detail->box);
    struct bvh_query bvh_query;
    bvh_query_init(&bvh_query, tree, (struct aabb){center, center}, detail->cull_error);
    int attempt_count = 0;
    for (uint32_t other; attempt_count < MAX_HOSTS && bvh_query_get_next_neighbor(&bvh_query, &other);) {
        const struct mesh_component *host = &context->components[other];
        if (context->is_attached[other] || !can_host_detail(host, detail))
            continue;
        /* A sheet must lie on an open host, not extend it, so its limit is tighter. */
        float limit = glm_min(detail->cull_error, host->width / SCALE_RATIO) /
                      (is_planar && !is_solid(host) ? 8.0F : 1.0F);
        if (aabb_compute_protrusion(detail->box, host->box) >= limit)
            continue;
        attempt_count++;
        float distance = measure_protrusion(context, detail, other, limit);
        if (distance < limit) {
            context->is_attached[index] = true;
            detail->cull_error = distance;
            bvh_query.squared_radius = distance * distance;
        }
    }
}

static int compare_area_descending(const void *a, const void *b, void *components)
{
    float first = ((struct mesh_component *)components)[*(const uint32_t *)a].area;
    float second = ((struct mesh_component *)components)[*(const uint32_t *)b].area;
    return (first < second) - (first > second);
}

/* Processes components by descending area, so that no host is itself an attached detail. */
static void attach_details(struct feature_culling_context *context)
{
    g_autofree uint32_t *order = union_find_create(context->count);
    struct bvh tree = build_component_bvh(context, order, context->count);
    g_qsort_with_data(order, (int)context->count, sizeof *order, compare_area_descending,
                      context->components);
    for (uint32_t i = 1; i < context->count; i++)
        if (has_uniform_color(context, &context->components[order[i]].submesh))
            try_attach_detail(context, &tree, order[i]);
    bvh_destroy(&tree);
}

/* Merges the set of each `unattached` component with those of its wider neighbors of the same scale. */
static void merge_aggregates(struct feature_culling_context *context, const uint32_t *unattached,
                             uint32_t count, uint32_t *parents)
{
    struct bvh tree = build_component_bvh(context, unattached, count);
    for (uint32_t position = 0; position < count; position++) {
        uint32_t i = tree.order[position]; /* spatial order keeps the neighbors in the CPU cache */
        const struct mesh_component *component = &context->components[unattached[i]];
        bool is_planar = is_opaque_sheet(context, component);
        struct bvh_query bvh_query;
        bvh_query_init(&bvh_query, &tree, component->box,
                       (is_solid(component) ? SOLID_MAX_DISTANCE : LEAF_MAX_DISTANCE) * component->width);
        for (uint32_t k; bvh_query_get_next_neighbor(&bvh_query, &k);) {
            const struct mesh_component *other = &context->components[unattached[k]];
            float squared_distance = aabb_compute_squared_distance(component->box, other->box);
            if (other->width < component->width || squared_distance > bvh_query.squared_radius)
                continue;
            if (other->width <= SCALE_RATIO * component->width) {
                union_find_merge_sets(parents, unattached[i], unattached[k]);
            } else if (is_planar && squared_distance == 0 && !is_solid(other)) {
                /* A sheet that touches a much larger open surface may fill a hole in it. */
                context->is_inset[unattached[i]] = true;
                union_find_merge_sets(parents, unattached[i], unattached[k]);
            }
        }
    }
    bvh_destroy(&tree);
}

/* A sparse aggregate, such as a fence, is limited to the width of its members packed side by side. */
static struct aggregate_extent measure_extent(const struct mesh_component *const *members, size_t count)
{
    struct aabb box = EMPTY_AABB;
    float max_width = 0;
    double projected_area = 0;
    for (size_t i = 0; i < count; i++) {
        box = aabb_merge(box, members[i]->box);
        max_width = glm_max(max_width, members[i]->width);
        projected_area += members[i]->width * aabb_get_diagonal(members[i]->box);
    }
    if (count > 1)
        max_width = glm_max(max_width, glm_min(components_compute_width(members, count),
                                               (float)projected_area / aabb_get_diagonal(box)));
    return (struct aggregate_extent){box, max_width};
}

/* Sets the cull error of each unattached component to the width of its aggregate. */
static void measure_aggregates(struct feature_culling_context *context)
{
    g_autofree uint32_t *unattached = g_new(uint32_t, context->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < context->count; i++)
        if (!context->is_attached[i])
            unattached[count++] = i;
    panels_detect(context->components, unattached, count, context->materials, context->has_dense_instances);
    g_autofree uint32_t *parents = union_find_create(context->count);
    merge_aggregates(context, unattached, count, parents);
    g_autoptr(GArray) aggregates = union_find_group_members(parents, unattached, count);

    g_autofree struct aggregate_extent *extents = g_new(struct aggregate_extent, aggregates->len);
    g_autofree const struct mesh_component **members = g_new(const struct mesh_component *, count);
    for (uint32_t c = 0; c < aggregates->len; c++) {
        struct index_span aggregate = g_array_index(aggregates, struct index_span, c);
        for (uint32_t i = 0; i < aggregate.count; i++)
            members[i] = &context->components[unattached[aggregate.first + i]];
        extents[c] = measure_extent(members, aggregate.count);
    }
    rows_merge_widths(extents, aggregates->len);
    for (uint32_t c = 0; c < aggregates->len; c++) {
        struct index_span aggregate = g_array_index(aggregates, struct index_span, c);
        for (uint32_t i = 0; i < aggregate.count; i++)
            context->components[unattached[aggregate.first + i]].cull_error = extents[c].width;
    }
}

static enum component_kind classify_component(const struct mesh_component *component, bool is_inset)
{
    const struct indexed_mesh *submesh = &component->submesh;
    if (submesh->triangle_count > SMALL_COMPONENT_MAX_TRIANGLES)
        return COMPONENT_LARGE;
    float min_error_ratio = is_solid(component) ? SCALE_RATIO : SCALE_RATIO / 2;
    if (submesh->triangle_count <= BOX_TRIANGLE_COUNT &&
        component->cull_error < min_error_ratio * component->width)
        return COMPONENT_MINIMAL;
    bool has_single_material =
        submesh->triangles[0].material_key == submesh->triangles[submesh->triangle_count - 1].material_key;
    return has_single_material && !is_solid(component) && !is_inset ? COMPONENT_CARD : COMPONENT_SMALL;
}

void small_feature_culling_assign_errors(GArray *components, const struct Material *materials, bool instanced,
                                         float aggregate_error)
{
    struct feature_culling_context context = {
        .components = (struct mesh_component *)components->data,
        .count = components->len,
        .materials = materials,
        .has_dense_instances = aggregate_error > 0,
        .distance_targets = g_new0(struct distance_target *, components->len),
        .is_attached = g_new0(bool, components->len),
        .is_inset = g_new0(bool, components->len),
    };
    attach_details(&context);
    measure_aggregates(&context);

    /* Classify each component. An instanced mesh keeps its largest components to a higher error. */
    float max_cull_error = 0;
    for (uint32_t i = 0; i < context.count; i++)
        max_cull_error = glm_max(max_cull_error, context.components[i].cull_error);
    for (uint32_t i = 0; i < context.count; i++) {
        struct mesh_component *component = &context.components[i];
        component->kind = classify_component(component, context.is_inset[i]);
        component->is_volumetric =
            !(triangle_get_material(component->submesh.triangles, materials)->flags & MATERIAL_MASKED) &&
            !is_opaque_sheet(&context, component);
        if (instanced && component->cull_error >= max_cull_error / 2)
            component->cull_error = glm_max(component->cull_error * INSTANCED_ERROR_FACTOR, aggregate_error);
        if (context.distance_targets[i])
            distance_target_destroy(context.distance_targets[i]);
        g_free(context.distance_targets[i]);
    }
    g_free(context.distance_targets);
    g_free(context.is_attached);
    g_free(context.is_inset);
}
