/* Double-precision affine transforms. Map coordinates need doubles, which cglm lacks. */
#pragma once

#include <math.h>

#include "server/scene/bounds.h"

struct affine {
    double m[3][4]; /* row-major */
};

#define AFFINE_IDENTITY ((struct affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

/* Returns the transform that applies `inner`, then `outer`. */
struct affine affine_compose(struct affine outer, struct affine inner);

struct affine affine_from_translation(const double offset[3]);

struct affine affine_from_scale(double x, double y, double z);
/* Reads a 4 x 4 matrix in glTF's column-major order. */
struct affine affine_from_columns(const double columns[16]);

#define Y_UP_FROM_Z_UP ((struct affine){{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, -1, 0, 0}}})
#define Z_UP_FROM_Y_UP ((struct affine){{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}})

/* The result has non-finite elements if `transform` is singular. */
struct affine affine_invert(struct affine transform);

/* `result` may alias `point`. */
void affine_transform_point(const struct affine *transform, const double point[3], double result[3]);
void affine_transform_vertex(const struct affine *transform, const float position[3], double result[3]);

/* Scales, rotates by the quaternion (x, y, z, w), which need not be normalized, then translates. */
struct affine affine_from_trs(const double translation[3], const double rotation[4], const double scale[3]);

/* Extends `box` to contain the transformed `point`. */
void affine_extend_bounds(const struct affine *transform, const float point[3], struct bounds *box);
double bounds_get_max_extent(const struct bounds *box);
