/* A bounding volume hierarchy (BVH) over AABBs, for proximity queries. */
#pragma once

#include <stdbool.h>

#include "server/import/preprocess/partition.h"

struct bvh_node {
    struct aabb box;
    uint32_t first; /* index of the first child, or of a leaf's first entry in `order` */
    uint32_t count; /* a leaf's box count; 0 for an interior node */
};

struct bvh {
    struct bvh_node *nodes;
    uint32_t *order;
};

/* `count` must be at least 1. */
void bvh_init(struct bvh *tree, const struct aabb *boxes, uint32_t count);
void bvh_destroy(struct bvh *tree);

struct bvh_query {
    const struct bvh *tree;
    struct aabb query_box;
    float squared_radius; /* the caller may reduce it during traversal */
    uint32_t next, end, neighbor_count;
    int depth;
    struct {
        uint32_t node;
        float squared_distance;
    } stack[40];
};

void bvh_query_init(struct bvh_query *query, const struct bvh *tree, struct aabb query_box, float radius);
/* Yields the index of each box within `radius`, roughly nearest first, and of the other boxes in their
 * leaves. Returns false at the end. */
bool bvh_query_get_next(struct bvh_query *query, uint32_t *index);
/* Likewise, but ends after a fixed count, which keeps the time for all boxes linear in dense regions. */
bool bvh_query_get_next_neighbor(struct bvh_query *query, uint32_t *index);
