#include "server/import/preprocess/bvh.h"

#define MAX_LEAF_BOXES 4
#define MAX_NEIGHBORS 192

struct bvh_build_context {
    struct bvh *tree;
    const struct aabb *boxes;
    struct partition_item *items;
    uint32_t node_count;
};

static struct aabb build_node(struct bvh_build_context *context, uint32_t index, uint32_t first,
                              uint32_t count)
{
    struct bvh_node node = {EMPTY_AABB, first, count};
    if (count <= MAX_LEAF_BOXES) {
        for (uint32_t i = first; i < first + count; i++) {
            context->tree->order[i] = context->items[i].first;
            node.box = aabb_merge(node.box, context->boxes[context->items[i].first]);
        }
    } else {
        /* Median split along the longest axis. The two children are adjacent in `nodes`. */
        uint32_t left_count = count / 2;
        partition_split_at(context->items + first, count, left_count);
        node = (struct bvh_node){.first = context->node_count};
        context->node_count += 2;
        node.box = build_node(context, node.first, first, left_count);
        node.box =
            aabb_merge(node.box, build_node(context, node.first + 1, first + left_count, count - left_count));
    }
    context->tree->nodes[index] = node;
    return node.box;
}

void bvh_init(struct bvh *tree, const struct aabb *boxes, uint32_t count)
{
    g_autofree struct partition_item *items = g_new(struct partition_item, count);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (struct partition_item){.center = aabb_get_center(boxes[i]), .first = i};
    *tree = (struct bvh){g_new(struct bvh_node, count), g_new(uint32_t, count)};
    build_node(&(struct bvh_build_context){tree, boxes, items, 1}, 0, 0, count);
}

void bvh_destroy(struct bvh *tree)
{
    g_free(tree->nodes);
    g_free(tree->order);
}

static void push_node(struct bvh_query *query, uint32_t node, float squared_distance)
{
    query->stack[query->depth].node = node;
    query->stack[query->depth++].squared_distance = squared_distance;
}

void bvh_query_init(struct bvh_query *query, const struct bvh *tree, struct aabb query_box, float radius)
{
    query->tree = tree;
    query->query_box = query_box;
    query->squared_radius = radius * radius;
    query->next = query->end = query->neighbor_count = 0;
    query->depth = 0;
    push_node(query, 0, 0);
}

bool bvh_query_get_next(struct bvh_query *query, uint32_t *index)
{
    const struct bvh_node *nodes = query->tree->nodes;
    while (query->next == query->end) {
        if (query->depth == 0)
            return false;
        if (query->stack[--query->depth].squared_distance > query->squared_radius)
            continue;
        const struct bvh_node *node = &nodes[query->stack[query->depth].node];
        if (node->count > 0) {
            query->next = node->first;
            query->end = node->first + node->count;
            break;
        }
        /* Push the nearer child last, so that it is popped first. */
        float squared_distances[2] = {
            aabb_compute_squared_distance(nodes[node->first].box, query->query_box),
            aabb_compute_squared_distance(nodes[node->first + 1].box, query->query_box)};
        uint32_t nearer = squared_distances[1] < squared_distances[0];
        push_node(query, node->first + !nearer, squared_distances[!nearer]);
        push_node(query, node->first + nearer, squared_distances[nearer]);
    }
    *index = query->tree->order[query->next++];
    return true;
}

bool bvh_query_get_next_neighbor(struct bvh_query *query, uint32_t *index)
{
    return query->neighbor_count++ < MAX_NEIGHBORS && bvh_query_get_next(query, index);
}
