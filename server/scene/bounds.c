#include "server/scene/bounds.h"

#include <stdlib.h>

#include "common/base/compare.h"

#define SAMPLE_COUNT 100
#define MAX_OUTLIER_SAMPLES 10 /* at each end of an axis */
/* How far an item may extend beyond the bulk and still join it, in diagonals of the bulk. An item that
 * touches the bulk, such as a ground plane, may extend further than a detached one. */
#define DETACHED_MAX_PROTRUSION 5
#define TOUCHING_MAX_PROTRUSION 100
#define MAX_GROWTH_PASSES 16

struct bounds bounds_translate(const struct bounds *bounds, const double offset[3])
{
    struct bounds moved = *bounds;
    for (int axis = 0; axis < 3; axis++) {
        moved.min[axis] += offset[axis];
        moved.max[axis] += offset[axis];
    }
    return moved;
}

double bounds_get_diagonal(const struct bounds *bounds)
{
    return hypot(hypot(bounds->max[0] - bounds->min[0], bounds->max[1] - bounds->min[1]),
                 bounds->max[2] - bounds->min[2]);
}

void bounds_get_bottom_center(const struct bounds *bounds, double center[3])
{
    for (int axis = 0; axis < 3; axis++)
        center[axis] = bounds->min[axis] + (axis == 1 ? 0 : (bounds->max[axis] - bounds->min[axis]) / 2);
}

double bounds_compute_protrusion(const struct bounds *inner, const struct bounds *outer)
{
    double protrusion = -INFINITY;
    for (int axis = 0; axis < 3; axis++)
        protrusion =
            fmax(protrusion, fmax(outer->min[axis] - inner->min[axis], inner->max[axis] - outer->max[axis]));
    return protrusion;
}

bool bounds_are_touching(const struct bounds *a, const struct bounds *b, double margin)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->min[axis] > b->max[axis] + margin || b->min[axis] > a->max[axis] + margin)
            return false;
    return true;
}

/* Returns the box between the weighted quantiles on each axis, by systematic sampling. At most six times
 * MAX_OUTLIER_SAMPLES samples protrude from it, so it contains at least one item. */
static struct bounds estimate_core(size_t count, bounds_item_getter *get_item, const void *context)
{
    double total_weight = 0;
    for (size_t i = 0; i < count; i++)
        total_weight += get_item(context, i).weight;

    double minima[3][SAMPLE_COUNT], maxima[3][SAMPLE_COUNT];
    struct weighted_bounds item = get_item(context, 0);
    double cumulative_weight = item.weight;
    for (size_t sample = 0, next_index = 1; sample < SAMPLE_COUNT; sample++) {
        while (next_index < count &&
               cumulative_weight < ((double)sample + 0.5) / SAMPLE_COUNT * total_weight) {
            item = get_item(context, next_index++);
            cumulative_weight += item.weight;
        }
        for (int axis = 0; axis < 3; axis++) {
            minima[axis][sample] = item.bounds.min[axis];
            maxima[axis][sample] = item.bounds.max[axis];
        }
    }

    struct bounds core;
    for (int axis = 0; axis < 3; axis++) {
        qsort(minima[axis], SAMPLE_COUNT, sizeof(double), compare_doubles);
        qsort(maxima[axis], SAMPLE_COUNT, sizeof(double), compare_doubles);
        core.min[axis] = minima[axis][MAX_OUTLIER_SAMPLES];
        core.max[axis] = maxima[axis][SAMPLE_COUNT - 1 - MAX_OUTLIER_SAMPLES];
    }
    return core;
}

struct bounds bounds_find_bulk(size_t count, bounds_item_getter *get_item, const void *context)
{
    /* Grow the core by the items near it, until no more join. */
    struct bounds bulk = estimate_core(count, get_item, context);
    size_t member_count = 0;
    for (int pass = 0; pass < MAX_GROWTH_PASSES && member_count < count; pass++) {
        struct bounds grown = EMPTY_BOUNDS;
        double diagonal = bounds_get_diagonal(&bulk);
        size_t previous_count = member_count;
        member_count = 0;
        for (size_t i = 0; i < count; i++) {
            struct bounds item = get_item(context, i).bounds;
            double limit = bounds_are_touching(&item, &bulk, diagonal) ? TOUCHING_MAX_PROTRUSION
                                                                       : DETACHED_MAX_PROTRUSION;
            if (bounds_compute_protrusion(&item, &bulk) <= limit * diagonal) {
                bounds_merge(&grown, &item);
                member_count++;
            }
        }
        bulk = grown;
        if (member_count == previous_count)
            break;
    }
    return bulk;
}
