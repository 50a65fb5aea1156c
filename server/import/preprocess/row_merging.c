#include "server/import/preprocess/row_merging.h"

#include "server/import/preprocess/bvh.h"
#include "server/import/preprocess/union_find.h"

#define MIN_LENGTH_PER_WIDTH 16.0F
#define MAX_GAP_PER_WIDTH 5.0F /* so that the rows cover at least a sixth of their extent */
#define MAX_SCALE_RATIO 4.0F   /* between the widths, and between the lengths, of two rows */

static bool is_same_scale(float a, float b)
{
    return a <= MAX_SCALE_RATIO * b && b <= MAX_SCALE_RATIO * a;
}

/* Returns the union-find parents of `rows`. */
static uint32_t *merge_neighbors(struct aggregate_extent *const *rows, uint32_t count)
{
    g_autofree struct aabb *boxes = g_new(struct aabb, count);
    for (uint32_t i = 0; i < count; i++)
        boxes[i] = rows[i]->box;
    struct bvh tree;
    bvh_init(&tree, boxes, count);
    uint32_t *parents = union_find_create(count);
    for (uint32_t i = 0; i < count; i++) {
        struct bvh_query query;
        bvh_query_init(&query, &tree, boxes[i], MAX_GAP_PER_WIDTH * rows[i]->width);
        for (uint32_t k; bvh_query_get_next_neighbor(&query, &k);)
            if (aabb_compute_squared_distance(boxes[i], boxes[k]) <= query.squared_radius &&
                is_same_scale(rows[i]->width, rows[k]->width) &&
                is_same_scale(aabb_get_diagonal(boxes[i]), aabb_get_diagonal(boxes[k])))
                union_find_merge_sets(parents, i, k);
    }
    bvh_destroy(&tree);
    return parents;
}

void rows_merge_widths(struct aggregate_extent *aggregates, uint32_t count)
{
    g_autofree struct aggregate_extent **rows = g_new(struct aggregate_extent *, count);
    uint32_t row_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (aabb_get_diagonal(aggregates[i].box) >= MIN_LENGTH_PER_WIDTH * aggregates[i].width)
            rows[row_count++] = &aggregates[i];
    if (row_count == 0)
        return;
    g_autofree uint32_t *parents = merge_neighbors(rows, row_count);

    /* A root is its set's lowest index, so its box is initialized first. */
    g_autofree struct aabb *boxes = g_new(struct aabb, row_count);
    g_autofree float *areas = g_new0(float, row_count);
    for (uint32_t i = 0; i < row_count; i++) {
        uint32_t root = union_find_get_root(parents, i);
        boxes[root] = root == i ? rows[i]->box : aabb_merge(boxes[root], rows[i]->box);
        areas[root] += rows[i]->width * aabb_get_diagonal(rows[i]->box);
    }
    for (uint32_t i = 0; i < row_count; i++) {
        uint32_t root = union_find_get_root(parents, i);
        rows[i]->width = glm_max(rows[i]->width, areas[root] / (aabb_get_diagonal(boxes[root]) + FLT_MIN));
    }
}
