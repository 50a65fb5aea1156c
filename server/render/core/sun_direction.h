/* The sun of a pass as vectors: x points east, y up and z south. */
#pragma once

#include <math.h>

#include "common/base/dvec3.h"
#include "server/render/core/pass_params.h"

/* The unit vector towards the center of the sun's disc. */
static inline void pass_get_sun_direction(const struct pass_params *pass, double direction[3])
{
    double azimuth = RADIANS(pass->sun.azimuth), elevation = RADIANS(pass->sun.elevation);
    direction[0] = sin(azimuth) * cos(elevation);
    direction[1] = sin(elevation);
    direction[2] = -cos(azimuth) * cos(elevation);
}

/* The tangent of the disc's angular radius. */
static inline double pass_get_sun_tangent(const struct pass_params *pass)
{
    return tan(RADIANS(pass->shadow_params->sun_diameter) / 2);
}
