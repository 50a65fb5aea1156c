/* Simplifies aggregates of box-shaped solids, such as distant buildings. Neighbors of similar height become
 * one box, and a box becomes a triangular prism. Both keep the flat roofs and vertical walls that an
 * octahedral proxy would lose. */
#pragma once

#include "server/import/preprocess/connected_components.h"

/* `mesh` and the result are normalized. The result is empty unless box-shaped solids make up most of `mesh`.
 * `min_error` receives a lower bound on the error, which includes what a surface distance does not show: the
 * widest gap that was closed, and the displacement of colors and objects. `merged_objects` is as in
 * components_merge. */
struct indexed_mesh box_merging_simplify(const struct indexed_mesh *mesh,
                                         const struct mesh_component *components,
                                         uint32_t target_triangle_count, float *min_error,
                                         GArray *merged_objects);
