/* Edge-collapse simplification with meshoptimizer. Boundary edges are locked, so the result has no cracks
 * against adjacent groups. Each function takes a normalized mesh and returns a new one, which may be empty.
 */
#pragma once

#include "server/import/preprocess/connected_components.h"

enum seam_mode {
    SEAMS_PRESERVED, /* between materials, colors and UV charts */
    SEAMS_IGNORED,   /* each triangle takes its first vertex's attributes; for pixel-sized triangles */
};

struct edge_collapse_params {
    enum seam_mode seam_mode;
    uint32_t target_triangle_count;
    bool allow_lossless_overshoot; /* go below the target if that adds no error */
    bool remove_slivers;           /* see sliver_removal.h; may mistake a thin plate's rim for a fold-over */
    float error_limit;             /* stop before estimated_error exceeds this */
    float estimated_error;         /* output: area-weighted mean, usually slightly below the true error */
};

/* Returns the triangle count of the boxes and closed panels in `mesh`, which edge_collapse_simplify copies
 * unchanged. */
uint32_t edge_collapse_count_fixed_triangles(const struct indexed_mesh *mesh,
                                             const struct mesh_component *components);

struct indexed_mesh edge_collapse_simplify(const struct indexed_mesh *mesh,
                                           const struct mesh_component *components,
                                           struct edge_collapse_params *params);

/* Edge collapse shrinks convex shapes. Returns a copy of `simplified` with its closed solids scaled back to
 * their size in `source`, or an empty mesh if none has shrunk. */
struct indexed_mesh edge_collapse_restore_volume(const struct indexed_mesh *simplified,
                                                 const struct indexed_mesh *source);
