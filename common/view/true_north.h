/* Orients a model that states its true north in a scene whose north is another. */
#pragma once

#include <math.h>

#include "common/view/scene_metadata.h"

#define MIN_MAP_COORDINATE 10000 /* meters from the origin */
#define MAX_GRID_CONVERGENCE 5   /* degrees */

/* Whether the center of `bounds` is so far from `origin` that the coordinates are those of a map. */
static inline bool true_north_is_on_map(const struct bounds *bounds, const double origin[3])
{
    return hypot((bounds->min[0] + bounds->max[0]) / 2 - origin[0],
                 (bounds->min[2] + bounds->max[2]) / 2 - origin[2]) >= MIN_MAP_COORDINATE;
}

/* Returns the clockwise degrees that make `north` agree with the azimuth `scene_north`. */
static inline double true_north_compute_turn(const struct true_north *north, double scene_north)
{
    double turn = remainder(scene_north - north->azimuth, 360);
    /* A model on the scene's grid already has its convergence, although writers often state north as +Y. */
    bool is_aligned = north->is_on_map && fabs(turn) <= MAX_GRID_CONVERGENCE;
    return north->is_stated && !is_aligned ? turn : 0;
}
