#include "server/import/preprocess/lod_grouping.h"

#include "server/import/preprocess/remap.h"
#include "server/import/preprocess/union_find.h"

#define MATCHING_ROUNDS 5

struct adjacency_edge {
    uint32_t a, b;
    float weight;
};

struct lod_grouping_context {
    struct lod_cluster **clusters;
    uint32_t count;
    uint32_t *parents;
    uint32_t *triangle_counts; /* indexed by set root */
    GArray *edges;
};

/* Adds an edge of weight 1 for each vertex position shared with the previous cluster that uses it. */
static void build_adjacency(struct lod_grouping_context *context)
{
    size_t total_vertex_count = 0;
    for (uint32_t i = 0; i < context->count; i++)
        total_vertex_count += context->clusters[i]->mesh.vertex_count;
    g_autofree vec3s *positions = g_new(vec3s, total_vertex_count);
    for (uint32_t i = 0, offset = 0; i < context->count; i++)
        for (uint32_t k = 0; k < context->clusters[i]->mesh.vertex_count; k++)
            positions[offset++] = context->clusters[i]->mesh.vertices[k].position;
    g_autofree uint32_t *position_ids = g_new(uint32_t, total_vertex_count);
    uint32_t position_count =
        remap_generate(position_ids, positions, total_vertex_count, sizeof(vec3s), sizeof(vec3s));

    g_autofree uint32_t *last_clusters = g_new0(uint32_t, position_count); /* 1-based */
    for (uint32_t i = 0, offset = 0; i < context->count; i++)
        for (uint32_t k = 0; k < context->clusters[i]->mesh.vertex_count; k++) {
            uint32_t *last_cluster = &last_clusters[position_ids[offset++]];
            if (*last_cluster != 0)
                g_array_append_vals(context->edges, &(struct adjacency_edge){*last_cluster - 1, i, 1}, 1);
            *last_cluster = i + 1;
        }
}

/* Contracts the graph to one edge per pair of sets, with the sum of the weights. */
static void merge_parallel_edges(struct lod_grouping_context *context)
{
    struct adjacency_edge *edges = (struct adjacency_edge *)context->edges->data;
    uint32_t count = 0;
    /* Replace the endpoints with their roots and drop self-loops. */
    for (uint32_t i = 0; i < context->edges->len; i++) {
        uint32_t a = union_find_get_root(context->parents, edges[i].a);
        uint32_t b = union_find_get_root(context->parents, edges[i].b);
        if (a != b)
            edges[count++] = (struct adjacency_edge){MIN(a, b), MAX(a, b), edges[i].weight};
    }

    /* Accumulate duplicates into their first occurrence. */
    g_autofree uint32_t *remap = g_new(uint32_t, count);
    uint32_t unique_count = 0;
    remap_generate(remap, edges, count, offsetof(struct adjacency_edge, weight), sizeof *edges);
    for (uint32_t i = 0; i < count; i++)
        if (remap[i] == unique_count)
            edges[unique_count++] = edges[i];
        else
            edges[remap[i]].weight += edges[i].weight;
    g_array_set_size(context->edges, unique_count);
}

/* The score favors small sets, which would otherwise remain unmatched. */
static int compare_edge_score_descending(const void *first, const void *second, void *triangle_counts)
{
    float scores[2];
    for (int i = 0; i < 2; i++) {
        const struct adjacency_edge *edge = i == 0 ? first : second;
        const uint32_t *counts = triangle_counts;
        float inverse_size_a = 1 / sqrtf((float)counts[edge->a]);
        float inverse_size_b = 1 / sqrtf((float)counts[edge->b]);
        scores[i] = edge->weight * (inverse_size_a + inverse_size_b);
    }
    return (scores[0] < scores[1]) - (scores[0] > scores[1]);
}

/* One round of greedy heavy-edge matching: merges each set with at most one neighbor. */
static void match_groups(struct lod_grouping_context *context)
{
    merge_parallel_edges(context);
    g_array_sort_with_data(context->edges, compare_edge_score_descending, context->triangle_counts);
    g_autofree bool *is_matched = g_new0(bool, context->count);
    for (uint32_t i = 0; i < context->edges->len; i++) {
        struct adjacency_edge edge = g_array_index(context->edges, struct adjacency_edge, i);
        if (is_matched[edge.a] || is_matched[edge.b] ||
            context->triangle_counts[edge.a] + context->triangle_counts[edge.b] > LOD_GROUP_MAX_TRIANGLES)
            continue;
        is_matched[edge.a] = is_matched[edge.b] = true;
        union_find_merge_sets(context->parents, edge.a, edge.b);
        context->triangle_counts[edge.a] += context->triangle_counts[edge.b];
    }
}

/* Sets that are still small have few or no adjacent sets, so they are merged by proximity. */
static void merge_small_groups(struct lod_grouping_context *context)
{
    g_autofree struct partition_item *items = g_new(struct partition_item, context->count);
    size_t count = 0;
    for (uint32_t i = 0; i < context->count; i++)
        if (context->parents[i] == i && context->triangle_counts[i] <= LOD_GROUP_MAX_TRIANGLES / 4)
            items[count++] = (struct partition_item){.center = context->clusters[i]->lod_sphere.center,
                                                     .weight = (float)context->triangle_counts[i],
                                                     .first = i};
    g_autoptr(GArray) spans = partition_by_weight(items, count, LOD_GROUP_MAX_TRIANGLES);
    for (uint32_t s = 0; s < spans->len; s++) {
        struct index_span span = g_array_index(spans, struct index_span, s);
        for (uint32_t i = 1; i < span.count; i++)
            union_find_merge_sets(context->parents, items[span.first].first, items[span.first + i].first);
    }
}

GArray *lod_groups_create(GPtrArray *clusters)
{
    g_autofree struct lod_cluster **original_order =
        g_memdup2(clusters->pdata, clusters->len * sizeof(struct lod_cluster *));
    g_autofree uint32_t *parents = union_find_create(clusters->len);
    g_autofree uint32_t *triangle_counts = g_new(uint32_t, clusters->len);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct adjacency_edge));
    struct lod_grouping_context context = {original_order, clusters->len, parents, triangle_counts, edges};
    for (uint32_t i = 0; i < clusters->len; i++)
        triangle_counts[i] = original_order[i]->mesh.triangle_count;

    build_adjacency(&context);
    for (int round = 0; round < MATCHING_ROUNDS; round++)
        match_groups(&context);
    merge_small_groups(&context);

    /* Reorder the clusters so that each group is contiguous. */
    g_autofree uint32_t *order = union_find_create(clusters->len);
    GArray *groups = union_find_group_members(parents, order, clusters->len);
    for (uint32_t i = 0; i < clusters->len; i++)
        clusters->pdata[i] = original_order[order[i]];
    return groups;
}
