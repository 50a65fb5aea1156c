/* Operations on world-space bounds, and outlier rejection. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "common/view/scene_metadata.h"

#define EMPTY_BOUNDS ((struct bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

static inline void bounds_merge(struct bounds *bounds, const struct bounds *other)
{
    for (int axis = 0; axis < 3; axis++) {
        bounds->min[axis] = other->min[axis] < bounds->min[axis] ? other->min[axis] : bounds->min[axis];
        bounds->max[axis] = other->max[axis] > bounds->max[axis] ? other->max[axis] : bounds->max[axis];
    }
}

static inline void bounds_add_point(struct bounds *bounds, const double point[3])
{
    bounds_merge(bounds, &(struct bounds){{point[0], point[1], point[2]}, {point[0], point[1], point[2]}});
}

/* The longer of the two horizontal sides. */
static inline double bounds_get_width(const struct bounds *bounds)
{
    return fmax(bounds->max[0] - bounds->min[0], bounds->max[2] - bounds->min[2]);
}

struct bounds bounds_translate(const struct bounds *bounds, const double offset[3]);
double bounds_get_diagonal(const struct bounds *bounds);
void bounds_get_bottom_center(const struct bounds *bounds, double center[3]);
/* The greatest distance along an axis by which `inner` extends beyond `outer`; at most 0 if contained. */
double bounds_compute_protrusion(const struct bounds *inner, const struct bounds *outer);
/* Whether the gap between `a` and `b` is at most `margin` along every axis. */
bool bounds_are_touching(const struct bounds *a, const struct bounds *b, double margin);
/* Whether each face of `a` is within `margin` of that of `b`. */
static inline bool bounds_are_equal(const struct bounds *a, const struct bounds *b, double margin)
{
    return bounds_compute_protrusion(a, b) <= margin && bounds_compute_protrusion(b, a) <= margin;
}

struct weighted_bounds {
    struct bounds bounds;
    double weight; /* positive */
};

typedef struct weighted_bounds bounds_item_getter(const void *context, size_t index);

/* Returns the union of `count` items, at least 1, without outliers: items of little total weight that are
 * many times further from the rest than the rest is wide. The result contains at least one item. */
struct bounds bounds_find_bulk(size_t count, bounds_item_getter *get_item, const void *context);
