/* Union-find (disjoint sets) over the indices from 0. A set's root is its lowest member. */
#pragma once

#include "server/import/preprocess/partition.h"

/* Returns the parent array of `count` singletons, which is the identity permutation. Free with g_free. */
static inline uint32_t *union_find_create(uint32_t count)
{
    uint32_t *parents = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        parents[i] = i;
    return parents;
}

static inline uint32_t union_find_get_root(uint32_t *parents, uint32_t member)
{
    while (parents[member] != member)
        member = parents[member] = parents[parents[member]];
    return member;
}

static inline void union_find_merge_sets(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = union_find_get_root(parents, a);
    b = union_find_get_root(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}

/* Sorts `members` by root and returns a struct index_span per set. */
GArray *union_find_group_members(uint32_t *parents, uint32_t *members, uint32_t count);
