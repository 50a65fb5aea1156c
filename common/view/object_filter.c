#include "common/view/object_filter.h"

#include <glib.h>

const char *const object_class_names[OBJECT_CLASS_COUNT + 1] = {
    [OBJECT_OTHER] = "other",           [OBJECT_TERRAIN] = "terrain",   [OBJECT_ROAD] = "road",
    [OBJECT_WATER] = "water",           [OBJECT_BUILDING] = "building", [OBJECT_BRIDGE] = "bridge",
    [OBJECT_VEGETATION] = "vegetation",
};

static int compare_indices(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

void object_set_normalize(struct object_set *set)
{
    if (set->count == 0)
        return;
    qsort(set->indices, set->count, sizeof *set->indices, compare_indices);
    size_t unique_count = 1;
    for (size_t i = 1; i < set->count; i++)
        if (set->indices[i] != set->indices[unique_count - 1])
            set->indices[unique_count++] = set->indices[i];
    set->count = unique_count;
}

/* `range` is the first index and the count. */
static int compare_range_with_index(const void *range, const void *index)
{
    const uint32_t *bounds = range, value = *(const uint32_t *)index;
    return value < bounds[0] ? 1 : -(value - bounds[0] >= bounds[1]);
}

bool object_set_intersects_range(const struct object_set *set, uint32_t first, uint32_t count)
{
    return set->count > 0 && bsearch((uint32_t[]){first, count}, set->indices, set->count, sizeof first,
                                     compare_range_with_index);
}

bool object_set_contains(const struct object_set *set, uint32_t index)
{
    return object_set_intersects_range(set, index, 1);
}

bool object_filter_hides_any(const struct object_filter *filter)
{
    return filter->hidden.count > 0 || filter->hidden_classes != 0;
}

bool object_filter_hides_object(const struct object_filter *filter, uint32_t index,
                                enum object_class object_class)
{
    return (filter->hidden_classes >> object_class & 1) || object_set_contains(&filter->hidden, index);
}

bool object_filter_hides_same(const struct object_filter *a, const struct object_filter *b)
{
    size_t count = a->hidden.count;
    return a->hidden_classes == b->hidden_classes && count == b->hidden.count &&
           (count == 0 || memcmp(a->hidden.indices, b->hidden.indices, count * sizeof(uint32_t)) == 0);
}

static struct object_set copy_set(const struct object_set *set)
{
    return (struct object_set){g_memdup2(set->indices, set->count * sizeof *set->indices), set->count};
}

void object_filter_copy(struct object_filter *copy, const struct object_filter *filter)
{
    *copy = (struct object_filter){copy_set(&filter->hidden), copy_set(&filter->selected),
                                   filter->hidden_classes};
}

void object_filter_clear(struct object_filter *filter)
{
    g_free(filter->hidden.indices);
    g_free(filter->selected.indices);
    *filter = (struct object_filter){0};
}
