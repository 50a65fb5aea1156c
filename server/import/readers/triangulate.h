/* Triangulates polygons, including concave ones and ones with holes, using the GLU tessellator. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Approximately planar rings, consecutive in `points`. The first is the outer ring and the others are
 * holes. */
struct polygon_rings {
    const double (*points)[3];
    const uint32_t *ring_sizes;
    size_t ring_count;
};

/* Appends three uint32_t per triangle to `indices`. They index `points`, with the outer ring's winding. No
 * point is added: an edge intersection is replaced by the nearest vertex. */
void triangulate_polygon(const struct polygon_rings *polygon, GArray *indices);
