/* Builds the indexed mesh of a batch from the model's meshes. */
#pragma once

#include "server/import/preprocess/indexed_mesh.h"
#include "server/import/preprocess/material_table.h"
#include "server/import/preprocess/mesh_batching.h"

/* Returns the batch's triangles, without degenerate ones: in tile space if it has a tile, else in mesh space.
 */
struct indexed_mesh batch_mesh_build(const struct mesh_batch *batch, const struct model *model,
                                     const struct material_mapping *material_mappings);
