/* Double-precision 3D vectors for world coordinates, where cglm's floats lack precision. */
#pragma once

#include <math.h>

#define RADIANS(degrees) ((degrees) * (M_PI / 180))
#define TO_DEGREES(radians) ((radians) * (180 / M_PI))

static inline double dvec3_dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double dvec3_length(const double v[3])
{
    return sqrt(dvec3_dot(v, v));
}

/* out = a + scale * b. `out` may alias `a` or `b`. */
static inline void dvec3_add_scaled(const double a[3], const double b[3], double scale, double out[3])
{
    for (int axis = 0; axis < 3; axis++)
        out[axis] = a[axis] + scale * b[axis];
}

static inline void dvec3_cross(const double a[3], const double b[3], double out[3])
{
    for (int axis = 0; axis < 3; axis++)
        out[axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
}

/* Returns the original length of `v`. A zero vector is unchanged. */
static inline double dvec3_normalize(double v[3])
{
    double length = dvec3_length(v);
    for (int axis = 0; length > 0 && axis < 3; axis++)
        v[axis] /= length;
    return length;
}
