/* Instances that are each smaller than the LOD error can still cover much of an image, as the trees of a
 * forest or the panels of a facade do. */
#pragma once

#include "server/import/preprocess/indexed_mesh.h"
#include "server/import/preprocess/mesh_batching.h"

/* Returns the LOD error, in the units of `mesh`, up to which a dense aggregate of the instances of `batch` is
 * visible, or 0 if they form none. `batch` must be instanced, and `mesh` is its mesh. */
float instance_aggregates_compute_cull_error(const struct mesh_batch *batch, const struct model *model,
                                             const struct indexed_mesh *mesh);
