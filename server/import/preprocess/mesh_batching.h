/* Divides a model into batches, each of which becomes one prepared mesh. A mesh with many instances stays
 * instanced. Other meshes are transformed and merged with their neighbors in the same tile (static batching),
 * which fills their clusters. */
#pragma once

#include "server/import/preprocess/model_tiling.h"

struct mesh_batch {
    GArray *instances;            /* indices into model->instances */
    const struct tile_plan *tile; /* NULL if the batch is one mesh that stays instanced */
    size_t triangle_count;        /* of the batch's mesh, counted once */
    uint32_t prepared_mesh;       /* NO_INDEX until it is written, and if all its triangles are degenerate */
};

/* Returns whether each mesh stays instanced. Free the result with g_free. */
bool *mesh_batches_select_instanced(const struct model *model, const struct mesh_bounds *mesh_bounds);

/* Returns an array that owns each struct mesh_batch, sorted by descending triangle_count. */
GArray *mesh_batches_create(const struct model *model, const struct mesh_bounds *mesh_bounds,
                            const bool *is_instanced, const GArray *tiles);

/* Returns the record of instance `index` of `batch`, to the space whose origin is `origin`. A static batch
 * has only the index 0. */
struct Instance mesh_batch_make_instance(const struct mesh_batch *batch, const struct model *model,
                                         uint32_t index, const double origin[3]);

/* Appends a struct model_tile for each tile, and its struct Instance records. */
void mesh_batches_write_tiles(const GArray *batches, const struct model *model, const GArray *tiles,
                              GArray *tile_records, GArray *instance_records);
