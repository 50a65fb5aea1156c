/* The distance between two sites. */
#pragma once

#include <glib.h>
#include <math.h>

#include "common/base/dvec3.h"
#include "common/view/scene_metadata.h"

#define EARTH_RADIUS 6371e3 /* meters */

/* The great-circle distance in meters, by the spherical law of cosines. NaN if a site is unknown. */
static inline double site_compute_distance(const struct site *a, const struct site *b)
{
    double cosine =
        sin(RADIANS(a->latitude)) * sin(RADIANS(b->latitude)) +
        cos(RADIANS(a->latitude)) * cos(RADIANS(b->latitude)) * cos(RADIANS(a->longitude - b->longitude));
    return EARTH_RADIUS * acos(CLAMP(cosine, -1, 1));
}
