/* Assigns each triangle to a connected component. Triangles are adjacent if they share an edge's positions,
 * regardless of vertex indices. Closed solids that only touch are separate components. */
#pragma once

#include "server/import/preprocess/indexed_mesh.h"

/* Sets each triangle's `component`. They are numbered consecutively from 0. */
void components_label(struct indexed_mesh *mesh);
