#include "server/import/preprocess/component_labeling.h"

#include "server/import/preprocess/remap.h"
#include "server/import/preprocess/union_find.h"

#define MAX_PAIRED_HALF_EDGES 16 /* of one edge, because pairing takes quadratic time */
#define MIN_DIHEDRAL_ANGLE 1e-3F /* radians; closer faces coincide */

/* Half-edge i starts at vertex i % 3 of triangle i / 3. */
struct labeling_context {
    const struct indexed_mesh *mesh;
    uint32_t *parents; /* of each triangle */
    uint32_t edge_count;
    uint32_t *last_half_edges, *previous_half_edges; /* a linked list for each edge */
};

/* Returns the id of each half-edge's undirected edge. Edges are compared by position. */
static uint32_t *assign_edge_ids(const struct indexed_mesh *mesh, uint32_t *edge_count)
{
    g_autofree uint32_t *position_ids = g_new(uint32_t, mesh->vertex_count);
    remap_generate(position_ids, mesh->vertices, mesh->vertex_count, sizeof(vec3s),
                   sizeof(struct mesh_vertex));
    size_t half_edge_count = 3 * (size_t)mesh->triangle_count;
    g_autofree uint64_t *edge_keys = g_new(uint64_t, half_edge_count);
    for (size_t i = 0; i < half_edge_count; i++) {
        uint64_t a = position_ids[mesh->triangles[i / 3].indices[i % 3]];
        uint64_t b = position_ids[mesh->triangles[i / 3].indices[(i + 1) % 3]];
        edge_keys[i] = MIN(a, b) << 32 | MAX(a, b);
    }
    uint32_t *edge_ids = g_new(uint32_t, half_edge_count);
    *edge_count = remap_generate(edge_ids, edge_keys, half_edge_count, sizeof *edge_keys, sizeof *edge_keys);
    return edge_ids;
}

static void link_half_edges(struct labeling_context *context)
{
    uint32_t half_edge_count = 3 * context->mesh->triangle_count;
    uint32_t *links = assign_edge_ids(context->mesh, &context->edge_count);
    context->last_half_edges = g_new(uint32_t, context->edge_count);
    for (uint32_t edge = 0; edge < context->edge_count; edge++)
        context->last_half_edges[edge] = NO_INDEX;
    for (uint32_t i = 0; i < half_edge_count; i++) {
        uint32_t edge = links[i];
        links[i] = context->last_half_edges[edge];
        context->last_half_edges[edge] = i;
    }
    context->previous_half_edges = links;
}

/* Merges across the edges that have two triangles. Returns the edges that have more. */
static GArray *merge_manifold_edges(const struct labeling_context *context)
{
    GArray *junctions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t edge = 0; edge < context->edge_count; edge++) {
        uint32_t last = context->last_half_edges[edge], previous = context->previous_half_edges[last];
        if (previous != NO_INDEX && context->previous_half_edges[previous] == NO_INDEX)
            union_find_merge_sets(context->parents, last / 3, previous / 3);
        else if (previous != NO_INDEX)
            g_array_append_val(junctions, edge);
    }
    return junctions;
}

enum set_state { SET_OPEN, SET_INVERTED, SET_SOLID };

/* Returns the enum set_state of each triangle's set. */
static uint8_t *classify_sets(const struct labeling_context *context)
{
    const struct indexed_mesh *mesh = context->mesh;
    g_autofree uint64_t *boundary_hashes = g_new0(uint64_t, mesh->triangle_count);
    g_autofree double *volumes = g_new0(double, mesh->triangle_count);
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        uint32_t root = union_find_get_root(context->parents, i);
        boundary_hashes[root] += triangle_hash_edges(mesh, &mesh->triangles[i]);
        volumes[root] += triangle_compute_volume(mesh, &mesh->triangles[i],
                                                 triangle_get_position(mesh, &mesh->triangles[root], 0));
    }
    uint8_t *states = g_new(uint8_t, mesh->triangle_count);
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        uint32_t root = union_find_get_root(context->parents, i);
        states[i] = boundary_hashes[root] != 0 ? SET_OPEN : volumes[root] > 0 ? SET_SOLID : SET_INVERTED;
    }
    return states;
}

/* Unit vectors of a half-edge. */
struct half_edge_frame {
    vec3s direction, normal;
    vec3s inward; /* in the triangle's plane */
};

static struct half_edge_frame compute_frame(const struct indexed_mesh *mesh, uint32_t half_edge)
{
    const struct mesh_triangle *triangle = &mesh->triangles[half_edge / 3];
    vec3s direction =
        glms_vec3_normalize(glms_vec3_sub(triangle_get_position(mesh, triangle, (half_edge + 1) % 3),
                                          triangle_get_position(mesh, triangle, half_edge % 3)));
    vec3s normal = glms_vec3_normalize(triangle_compute_normal(mesh, triangle));
    return (struct half_edge_frame){direction, normal, glms_vec3_cross(normal, direction)};
}

/* Returns the index of the opposite half-edge that is first reached by turning through the interior behind
 * `frames[index]`, or `index` if there is none. A coincident face belongs to the adjacent solid, so it is
 * reached last. */
static uint32_t find_twin(const struct half_edge_frame *frames, uint32_t count, uint32_t index)
{
    const struct half_edge_frame *frame = &frames[index];
    uint32_t twin = index;
    float min_angle = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        if (glms_vec3_dot(frame->direction, frames[i].direction) >= 0)
            continue;
        float angle = atan2f(-glms_vec3_dot(frame->normal, frames[i].inward),
                             glms_vec3_dot(frame->inward, frames[i].inward));
        angle += angle < MIN_DIHEDRAL_ANGLE ? 2 * GLM_PIf : 0;
        if (angle < min_angle) {
            min_angle = angle;
            twin = i;
        }
    }
    return twin;
}

/* Merges the pairs of `half_edges` that bound one solid, provided that each is in such a pair. */
static void merge_twins(const struct labeling_context *context, const uint32_t *half_edges, uint32_t count)
{
    struct half_edge_frame frames[MAX_PAIRED_HALF_EDGES];
    uint32_t twins[MAX_PAIRED_HALF_EDGES];
    if (count > MAX_PAIRED_HALF_EDGES)
        return;
    for (uint32_t i = 0; i < count; i++)
        frames[i] = compute_frame(context->mesh, half_edges[i]);
    for (uint32_t i = 0; i < count; i++)
        twins[i] = find_twin(frames, count, i);
    for (uint32_t i = 0; i < count; i++)
        if (twins[i] == i || twins[twins[i]] != i)
            return;
    for (uint32_t i = 0; i < count; i++)
        union_find_merge_sets(context->parents, half_edges[i] / 3, half_edges[twins[i]] / 3);
}

/* Sets `half_edges` to those of `edge` whose triangles are SET_OPEN in `states`. */
static uint32_t *list_open_half_edges(const struct labeling_context *context, const uint8_t *states,
                                      uint32_t edge, GArray *half_edges)
{
    g_array_set_size(half_edges, 0);
    for (uint32_t i = context->last_half_edges[edge]; i != NO_INDEX; i = context->previous_half_edges[i])
        if (states[i / 3] == SET_OPEN)
            g_array_append_val(half_edges, i);
    return (uint32_t *)half_edges->data;
}

/* Merges the open sets across `junctions`: first into solids, and then with all others wherever that has
 * failed. The inner shell of a double-sided surface is inverted, so it joins the outer one. */
static void merge_junctions(const struct labeling_context *context, const GArray *junctions)
{
    g_autofree uint8_t *initial_states = classify_sets(context);
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint j = 0; j < junctions->len; j++) {
        const uint32_t *half_edges =
            list_open_half_edges(context, initial_states, g_array_index(junctions, uint32_t, j), list);
        merge_twins(context, half_edges, list->len);
    }
    g_autofree uint8_t *states = classify_sets(context);
    for (guint j = 0; j < junctions->len; j++) {
        const uint32_t *half_edges =
            list_open_half_edges(context, initial_states, g_array_index(junctions, uint32_t, j), list);
        bool has_only_solids = true;
        for (guint i = 0; i < list->len; i++)
            has_only_solids &= states[half_edges[i] / 3] == SET_SOLID;
        for (guint i = 1; i < list->len && !has_only_solids; i++)
            union_find_merge_sets(context->parents, half_edges[0] / 3, half_edges[i] / 3);
    }
}

void components_label(struct indexed_mesh *mesh)
{
    g_autofree uint32_t *parents = union_find_create(mesh->triangle_count);
    struct labeling_context context = {.mesh = mesh, .parents = parents};
    link_half_edges(&context);
    g_autoptr(GArray) junctions = merge_manifold_edges(&context);
    if (junctions->len > 0)
        merge_junctions(&context, junctions);
    g_free(context.last_half_edges);
    g_free(context.previous_half_edges);

    /* A root is its set's lowest index, so it is labeled first. */
    uint32_t count = 0;
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        uint32_t root = union_find_get_root(parents, i);
        mesh->triangles[i].component = root == i ? count++ : mesh->triangles[root].component;
    }
}
