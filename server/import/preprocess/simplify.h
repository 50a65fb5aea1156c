/* Simplifies a mesh by edge collapse or component merging, whichever has the lower cost. The error is the
 * Hausdorff distance between the visible surfaces of the source and the result. */
#pragma once

#include "server/import/preprocess/connected_components.h"
#include "server/import/preprocess/mesh_distance.h"

struct simplify_result {
    struct indexed_mesh mesh; /* normalized; empty if no method succeeded */
    float error;
    GArray *merged_objects; /* owned, or NULL; see components_merge */
};

struct simplify_options {
    uint32_t target_triangle_count, max_triangle_count;
    uint32_t box_target_triangle_count; /* replaces the target for box merging */
    float min_error;                    /* smaller errors are rounded up to this */
    float error_limit;                  /* exclusive upper bound on the result's error */
};

struct simplify_result simplify_mesh(const struct distance_target *source,
                                     const struct mesh_component *components,
                                     struct simplify_options options);
