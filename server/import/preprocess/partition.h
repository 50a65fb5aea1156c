/* Partitions weighted points into compact, balanced parts by recursive bisection. */
#pragma once

#include <glib.h>

#include "server/import/preprocess/aabb.h"

struct partition_item {
    vec3s center;
    float weight;
    uint32_t first, count; /* payload, defined by the caller */
};

struct index_span {
    uint32_t first, count;
};

/* Reorders `items` and returns a struct index_span per part. A part's weight is at most `capacity`, unless it
 * is a single item. */
GArray *partition_by_weight(struct partition_item *items, size_t count, float capacity);

/* Reorders `items` into `part_count` parts, ignoring weights, by repeatedly splitting the part with the
 * longest diagonal. Returns a struct index_span per part. `count` must be at least 1. */
GArray *partition_by_extent(struct partition_item *items, uint32_t count, uint32_t part_count);

/* Reorders `items` so that the first `left_count` have the lowest coordinates along the longest axis. */
void partition_split_at(struct partition_item *items, size_t count, size_t left_count);

/* Sorts `records` stably and returns a struct index_span per run of equal records. */
GArray *partition_sort_into_runs(void *records, uint32_t count, size_t size, GCompareDataFunc compare,
                                 void *context);
