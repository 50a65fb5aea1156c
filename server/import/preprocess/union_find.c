#include "server/import/preprocess/union_find.h"

static int compare_by_root(const void *a, const void *b, void *parents)
{
    uint32_t first = union_find_get_root(parents, *(const uint32_t *)a);
    uint32_t second = union_find_get_root(parents, *(const uint32_t *)b);
    return (first > second) - (first < second);
}

GArray *union_find_group_members(uint32_t *parents, uint32_t *members, uint32_t count)
{
    return partition_sort_into_runs(members, count, sizeof *members, compare_by_root, parents);
}
