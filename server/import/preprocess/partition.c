#include "server/import/preprocess/partition.h"

#include <stdbool.h>

#include "server/import/preprocess/parallel_for.h"

#define PARALLEL_MIN_ITEMS 65536
#define SORTED_SPLIT_MAX_PARTS 16

static struct aabb compute_center_bounds(const struct partition_item *items, size_t count)
{
    struct aabb box = EMPTY_AABB;
    for (size_t i = 0; i < count; i++)
        box = aabb_add_point(box, items[i].center);
    return box;
}

static int find_longest_axis(struct aabb box)
{
    vec3s size = glms_vec3_sub(box.max, box.min);
    if (size.x >= size.y && size.x >= size.z)
        return 0;
    return size.y >= size.z ? 1 : 2;
}

/* Quickselect. Pivots come from a fixed-seed linear congruential generator, so the result is deterministic
 * and sorted input is not a worst case. */
void partition_split_at(struct partition_item *items, size_t count, size_t left_count)
{
    int axis = find_longest_axis(compute_center_bounds(items, count));
    uint64_t random_state = count;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        random_state = random_state * 6364136223846793005U + 1442695040888963407U;
        ptrdiff_t pivot_offset = (ptrdiff_t)((random_state >> 32) * (uint64_t)(high - low + 1) >> 32);
        float pivot = items[low + pivot_offset].center.raw[axis];
        ptrdiff_t i = low;
        ptrdiff_t j = high;
        while (i <= j) {
            while (items[i].center.raw[axis] < pivot)
                i++;
            while (items[j].center.raw[axis] > pivot)
                j--;
            if (i <= j) {
                struct partition_item swapped = items[i];
                items[i++] = items[j];
                items[j--] = swapped;
            }
        }
        if (j < (ptrdiff_t)left_count)
            low = i;
        if ((ptrdiff_t)left_count < i)
            high = j;
    }
}

struct partition_task {
    struct partition_item *items;
    bool *is_part_end; /* whether each item is the last of a part */
    size_t count;
    float capacity;
};

static int compare_along_axis(const void *a, const void *b, void *axis)
{
    float first = ((const struct partition_item *)a)->center.raw[*(int *)axis];
    float second = ((const struct partition_item *)b)->center.raw[*(int *)axis];
    return (first > second) - (first < second);
}

/* split_by_count and split_by_weight return the left item count, chosen so that each side fills a whole
 * number of parts. */
static size_t split_by_count(struct partition_task task, double weight)
{
    size_t items_per_part = MAX(1, (size_t)(task.capacity * (double)task.count / weight));
    size_t part_count = MAX(2, (task.count + items_per_part - 1) / items_per_part);
    size_t left_count = (task.count * (part_count / 2) + part_count - 1) / part_count;
    partition_split_at(task.items, task.count, left_count);
    return left_count;
}

static size_t split_by_weight(struct partition_task task, double weight, float max_weight)
{
    int axis = find_longest_axis(compute_center_bounds(task.items, task.count));
    g_qsort_with_data(task.items, (int)task.count, sizeof(struct partition_item), compare_along_axis, &axis);
    /* Reserve some capacity per part, because items cannot be divided. */
    double part_count = ceil(weight / (task.capacity - glm_min(max_weight, task.capacity) / 4));
    double remaining_weight = weight * floor(part_count / 2) / part_count;
    size_t left_count = 0;
    do
        remaining_weight -= task.items[left_count++].weight;
    while (left_count + 1 < task.count && remaining_weight > task.items[left_count].weight / 2);
    return left_count;
}

static void split_recursively(void *tasks, size_t index)
{
    struct partition_task task = ((struct partition_task *)tasks)[index];
    double weight = 0;
    float max_weight = 0;
    for (size_t i = 0; i < task.count; i++) {
        weight += task.items[i].weight;
        max_weight = glm_max(max_weight, task.items[i].weight);
    }
    if (weight <= task.capacity || task.count == 1) {
        task.is_part_end[task.count - 1] = true;
        return;
    }
    /* Sorting is slower, and is only needed for uneven weights spread over few parts. */
    bool is_uneven =
        max_weight * (double)task.count > 1.25 * weight && weight <= SORTED_SPLIT_MAX_PARTS * task.capacity;
    size_t left_count = is_uneven ? split_by_weight(task, weight, max_weight) : split_by_count(task, weight);

    struct partition_task halves[2] = {
        {task.items, task.is_part_end, left_count, task.capacity},
        {task.items + left_count, task.is_part_end + left_count, task.count - left_count, task.capacity}};
    if (task.count >= PARALLEL_MIN_ITEMS) {
        parallel_for(2, split_recursively, halves);
    } else {
        split_recursively(halves, 0);
        split_recursively(halves, 1);
    }
}

GArray *partition_by_weight(struct partition_item *items, size_t count, float capacity)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct index_span));
    if (count == 0)
        return spans;
    g_autofree bool *is_part_end = g_new0(bool, count);
    split_recursively(&(struct partition_task){items, is_part_end, count, capacity}, 0);
    for (struct index_span span = {0}; span.first + span.count < count;)
        if (is_part_end[span.first + span.count++]) {
            g_array_append_val(spans, span);
            span = (struct index_span){span.first + span.count, 0};
        }
    return spans;
}

/* Splits at the midpoint of the longest axis. Returns the left item count, from 1 to `count` - 1. */
static uint32_t split_at_midpoint(struct partition_item *items, uint32_t count)
{
    struct aabb box = compute_center_bounds(items, count);
    int axis = find_longest_axis(box);
    uint32_t left_count = 0;
    for (uint32_t i = 0; i < count; i++)
        left_count += items[i].center.raw[axis] < aabb_get_center(box).raw[axis];
    left_count = left_count > 0 && left_count < count ? left_count : count / 2;
    partition_split_at(items, count, left_count);
    return left_count;
}

GArray *partition_by_extent(struct partition_item *items, uint32_t count, uint32_t part_count)
{
    part_count = CLAMP(part_count, 1, count);
    GArray *result = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct index_span)), part_count);
    struct index_span *spans = (struct index_span *)result->data;
    g_autofree float *sizes = g_new0(float, part_count);
    spans[0] = (struct index_span){0, count};
    for (uint32_t span_count = 1; span_count < part_count; span_count++) {
        uint32_t longest = 0;
        for (uint32_t i = 1; i < span_count; i++)
            longest = sizes[i] > sizes[longest] ? i : longest;
        struct index_span parent = spans[longest];
        uint32_t left_count = spans[longest].count = split_at_midpoint(items + parent.first, parent.count);
        spans[span_count] = (struct index_span){parent.first + left_count, parent.count - left_count};
        /* A single item has size -1, so it is never selected for splitting. */
        for (int side = 0; side < 2; side++) {
            uint32_t i = side ? span_count : longest;
            sizes[i] = spans[i].count > 1
                           ? aabb_get_diagonal(compute_center_bounds(items + spans[i].first, spans[i].count))
                           : -1;
        }
    }
    return result;
}

GArray *partition_sort_into_runs(void *records, uint32_t count, size_t size, GCompareDataFunc compare,
                                 void *context)
{
    g_qsort_with_data(records, (int)count, size, compare, context);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct index_span));
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               compare((char *)records + first * size, (char *)records + end * size, context) == 0)
            end++;
        g_array_append_vals(spans, &(struct index_span){first, end - first}, 1);
    }
    return spans;
}
