/* The directions in which one triangle hides the sky from a point. A triangle that stopped one ray often
 * stops hundreds of others from the same origin, and three dot products cull a ray far faster than a BVH
 * traversal. */
#pragma once

#include "server/raytrace/ray_tracer.h"

struct occluder_cone {
    float normals[3][3]; /* of the planes through the origin and each edge; unit, pointing inward */
    float margin;        /* the sine of the angle by which a direction must be inside each plane */
};

/* The cone omits rays that pass within `tolerance` meters of an edge, so it culls only what a traversal
 * would. Returns false if the triangle is degenerate, or its plane is that close to `origin`. */
bool occluder_cone_init(struct occluder_cone *cone, const double origin[3], double vertices[3][3],
                        double tolerance);

/* Clears bit n of masks[i] if lane n of packets[i] is inside the cone. */
void occluder_cone_cull_packets(const struct occluder_cone *cone, const struct ray_packet *packets,
                                size_t count, uint8_t *masks);
