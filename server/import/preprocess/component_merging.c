#include "server/import/preprocess/component_merging.h"

#include "server/import/preprocess/partition.h"
#include "server/import/preprocess/proxy_mesh.h"

#define MAX_CARD_SCALE 1.6F /* maximum diagonal of a scaled card, relative to its group's */

static bool is_card(const struct mesh_component *components, uint32_t index)
{
    return components[index].kind == COMPONENT_CARD;
}

/* Only a complete component can be replaced. Edge collapse preserves a component's boundary_hash, and a proxy
 * mesh has no boundary. */
static bool can_merge_submesh(const struct indexed_mesh *submesh, const struct mesh_component *components)
{
    const struct mesh_component *component = &components[submesh->triangles->component];
    if (is_card(components, submesh->triangles->component))
        return true;
    if (!component->is_volumetric ||
        submesh->triangles[0].material_key != submesh->triangles[submesh->triangle_count - 1].material_key)
        return false;
    uint64_t boundary_hash = indexed_mesh_hash_boundary(submesh);
    return boundary_hash == component->boundary_hash || boundary_hash == 0;
}

/* Appends the largest card of `group`, moved to the group's centroid and scaled to its total area. */
static void append_card(struct indexed_mesh *result, const struct indexed_mesh *group)
{
    struct indexed_mesh largest = {0};
    float largest_area = -1;
    for (struct indexed_mesh card = {0}; indexed_mesh_get_next_submesh(group, SPLIT_BY_COMPONENT, &card);) {
        float area = indexed_mesh_compute_area(&card);
        if (area > largest_area) {
            largest = card;
            largest_area = area;
        }
    }

    /* Area grows with the square of the scale factor. */
    float max_factor = MAX_CARD_SCALE * aabb_get_diagonal(indexed_mesh_compute_aabb(group)) /
                       (aabb_get_diagonal(indexed_mesh_compute_aabb(&largest)) + FLT_MIN);
    float area_ratio = indexed_mesh_compute_area(group) / (largest_area + FLT_MIN);
    float factor = glm_max(1, glm_min(sqrtf(area_ratio), max_factor));
    struct indexed_mesh copy = {result->vertices, result->triangles + result->triangle_count,
                                result->vertex_count, largest.vertex_count, largest.triangle_count};
    indexed_mesh_append(result, &largest);
    indexed_mesh_scale(&copy, indexed_mesh_compute_centroid(&largest), indexed_mesh_compute_centroid(group),
                       factor);
}

void components_list_merged_objects(GArray *merged_objects, const struct indexed_mesh *group)
{
    if (indexed_mesh_has_one_object(group))
        return;
    for (uint32_t i = 0; i < group->vertex_count; i++)
        if (i == 0 || group->vertices[i].object != group->vertices[i - 1].object)
            g_array_append_val(merged_objects, group->vertices[i].object);
}

struct component_merging_context {
    const struct mesh_component *components;
    struct indexed_mesh result;
    struct indexed_mesh scratch; /* has capacity for all components */
    float min_error;
    GArray *merged_objects;
};

/* Returns the component that represents the submeshes that `items` lists. It is a panel if panels have most
 * of their area, and has the largest cull error among such components. */
static uint32_t select_representative(const struct mesh_component *components,
                                      const struct indexed_mesh *submeshes,
                                      const struct partition_item *items, uint32_t count)
{
    uint32_t best[2] = {NO_INDEX, NO_INDEX}; /* these two are indexed by is_panel */
    float areas[2] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct indexed_mesh *submesh = &submeshes[items[i].first];
        const struct mesh_component *component = &components[submesh->triangles->component];
        uint32_t *index = &best[component->is_panel];
        areas[component->is_panel] += indexed_mesh_compute_area(submesh);
        if (*index == NO_INDEX || component->cull_error > components[*index].cull_error)
            *index = submesh->triangles->component;
    }
    return best[best[false] == NO_INDEX || areas[true] > areas[false]];
}

/* Replaces `group` with one card or proxy mesh, unless it already has no more triangles than that. */
static void replace_group(struct component_merging_context *context, const struct indexed_mesh *group,
                          uint32_t representative)
{
    struct indexed_mesh *result = &context->result;
    bool is_panel = context->components[representative].is_panel;
    uint32_t first_triangle = result->triangle_count;
    components_list_merged_objects(context->merged_objects, group);
    if (!is_panel && is_card(context->components, representative)) {
        append_card(result, group);
    } else if (group->triangle_count <= (is_panel ? BOX_TRIANGLE_COUNT : PROXY_TRIANGLE_COUNT)) {
        indexed_mesh_append(result, group);
    } else if (is_panel) {
        /* The box blurs colors, objects and joints over half of its length, which no surface distance shows.
         */
        float length = proxy_mesh_append_box(result, group);
        context->min_error = glm_max(context->min_error, COLOR_ERROR_PER_LENGTH * length / 2);
    } else {
        proxy_mesh_append_octahedron(result, group);
    }
    for (uint32_t i = first_triangle; i < result->triangle_count; i++)
        result->triangles[i].component = representative;
}

/* Partitions `submeshes`, which share a material key, into spatial groups, and replaces each. */
static void merge_material_group(struct component_merging_context *context,
                                 const struct indexed_mesh *submeshes, uint32_t count,
                                 float components_per_group)
{
    g_autofree struct partition_item *items = g_new(struct partition_item, count);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (struct partition_item){
            .center = aabb_get_center(indexed_mesh_compute_aabb(&submeshes[i])), .first = i};
    g_autoptr(GArray) spans =
        partition_by_extent(items, count, (uint32_t)lrintf((float)count / components_per_group));
    for (uint32_t s = 0; s < spans->len; s++) {
        struct index_span span = g_array_index(spans, struct index_span, s);
        struct indexed_mesh group = context->scratch;
        for (uint32_t i = 0; i < span.count; i++)
            indexed_mesh_append(&group, &submeshes[items[span.first + i].first]);
        replace_group(context, &group,
                      select_representative(context->components, submeshes, items + span.first, span.count));
    }
}

static uint32_t count_proxy_triangles(const struct indexed_mesh *submesh,
                                      const struct mesh_component *components)
{
    uint32_t index = submesh->triangles->component;
    return components[index].is_panel   ? BOX_TRIANGLE_COUNT
           : is_card(components, index) ? submesh->triangle_count
                                        : PROXY_TRIANGLE_COUNT;
}

struct indexed_mesh components_merge(const struct indexed_mesh *mesh, const struct mesh_component *components,
                                     uint32_t target_triangle_count, bool is_fallback, float *min_error,
                                     GArray *merged_objects)
{
    struct indexed_mesh result =
        indexed_mesh_create(mesh->vertex_count + 2 * (size_t)mesh->triangle_count, mesh->triangle_count);

    /* Copy the components that cannot be merged, and count the triangles of one proxy for each other one. */
    g_autoptr(GArray) mergeable = g_array_new(FALSE, FALSE, sizeof(struct indexed_mesh));
    uint32_t proxy_triangle_count = 0;
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_COMPONENT, &submesh);) {
        if (can_merge_submesh(&submesh, components)) {
            g_array_append_val(mergeable, submesh);
            proxy_triangle_count += count_proxy_triangles(&submesh, components);
        } else {
            indexed_mesh_append(&result, &submesh);
        }
    }

    /* Give up if most triangles cannot be merged, or if one proxy per component would use less than half of
     * the budget: edge collapse is then more accurate, unless it has failed. */
    bool is_mostly_unmergeable = 2 * result.triangle_count > mesh->triangle_count;
    bool is_under_budget = result.triangle_count + 2 * proxy_triangle_count < target_triangle_count;
    if (is_mostly_unmergeable || (!is_fallback && is_under_budget)) {
        indexed_mesh_destroy(&result);
        return result;
    }

    /* Choose the group size that meets the budget, then merge each material separately. */
    float triangle_budget = glm_max((float)target_triangle_count - (float)result.triangle_count,
                                    (float)target_triangle_count / 2);
    float components_per_group = (float)proxy_triangle_count / triangle_budget;
    struct component_merging_context context = {components, result,
                                                indexed_mesh_create(mesh->vertex_count, mesh->triangle_count),
                                                .merged_objects = merged_objects};
    g_autoptr(GArray) material_spans = indexed_mesh_sort_by_material_key(mergeable);
    for (uint32_t i = 0; i < material_spans->len; i++) {
        struct index_span span = g_array_index(material_spans, struct index_span, i);
        merge_material_group(&context, &g_array_index(mergeable, struct indexed_mesh, span.first), span.count,
                             components_per_group);
    }
    indexed_mesh_destroy(&context.scratch);
    indexed_mesh_normalize(&context.result);
    *min_error = context.min_error;
    return context.result;
}
