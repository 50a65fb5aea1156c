/* Double-precision vector arithmetic that rounds to float once, when it stores a uniform. */
#pragma once

#include <cglm/types.h>

#include "common/base/dvec3.h"

static const double DVEC3_ZERO[3] = {0};

/* result = base + scale * offset */
static inline void vec3_store_scaled_sum(float result[3], const double base[3], const double offset[3],
                                         double scale)
{
    for (int i = 0; i < 3; i++)
        result[i] = (float)(base[i] + scale * offset[i]);
}

/* Stores the matrix row for f(p) = offset + scale * dot(direction, p - origin). */
static inline void vec4_store_linear_form(vec4 row, const double direction[3], double scale,
                                          const double origin[3], double offset)
{
    vec3_store_scaled_sum(row, DVEC3_ZERO, direction, scale);
    row[3] = (float)(offset - scale * dvec3_dot(direction, origin));
}
