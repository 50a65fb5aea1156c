/* Proxies for a group of components. Each function appends one to `mesh`, which must have enough capacity. It
 * takes the first triangle's material key and the area-weighted mean color. */
#pragma once

#include "server/import/preprocess/indexed_mesh.h"

#define PROXY_TRIANGLE_COUNT 8
#define PROXY_VERTEX_COUNT 6

/* An octahedron with the centroid, principal axes and mean silhouette area of `source`. */
void proxy_mesh_append_octahedron(struct indexed_mesh *mesh, const struct indexed_mesh *source);
/* A box that encloses `source`, with four vertices for each face. Returns its longest side. */
float proxy_mesh_append_box(struct indexed_mesh *mesh, const struct indexed_mesh *source);
