/* Divides a model's instances into tiles: spatially compact parts of one layer, each with its own origin, so
 * that float precision does not depend on what else the model contains. */
#pragma once

#include "server/import/preprocess/model_bounds.h"

struct tile_plan {
    GArray *instances; /* indices into model->instances */
    uint32_t layer;
    double origin[3];
    struct bounds bounds;
    uint64_t triangle_count;
};

/* Returns an array that owns each struct tile_plan. Every instance with triangles is in exactly one. */
GArray *model_tiling_create_tiles(const struct model *model, const struct mesh_bounds *mesh_bounds,
                                  const bool *is_instanced);

/* Returns a struct partition_item for each instance in `indices`: its center relative to `origin`, its index
 * as `first`, and its triangle count as `count` and `weight`. */
GArray *model_tiling_list_items(const struct model *model, const struct mesh_bounds *mesh_bounds,
                                const GArray *indices, const double origin[3]);
