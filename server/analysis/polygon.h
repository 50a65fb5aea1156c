/* A region of the ground plane, bounded by rings under the even-odd rule. Vertices are world (x, z). */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

struct polygon_edge {
    double from[2], to[2];
};

struct ground_polygon {
    struct polygon_edge *edges; /* owned; those of a ring are consecutive */
    size_t edge_count;
    double min[2], max[2];
    double area; /* square meters */
};

/* Parses an array of rings, each [[x, z], ...], or [[easting, northing], ...] if `in_map_axes`, in either
 * winding order, open or closed. Rejects crossings and zero area (ERROR_PARAMS). Takes time quadratic in the
 * vertex count. Call polygon_clear() on success and on failure. */
bool polygon_parse_rings(struct ground_polygon *polygon, json_t *rings, bool in_map_axes,
                         struct error *error);
void polygon_clear(struct ground_polygon *polygon);
/* Returns a new JSON Schema of one ring. */
json_t *polygon_create_schema(void);

/* Stores the x coordinates at which the edges cross the scanline `z` in ascending order, so that each pair is
 * an interior span. `crossings` needs a capacity of edge_count. Returns the count. */
size_t polygon_intersect_scanline(const struct ground_polygon *polygon, double z, double *crossings);

/* Whether the ring `ring`, in the form above, contains `point`. */
bool polygon_ring_contains(json_t *ring, const double point[2]);
