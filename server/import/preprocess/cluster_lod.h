/* Builds the cluster level-of-detail (LOD) hierarchy of one mesh.
 *
 * Connected components of the same kind and similar cull error form an LOD class, which also separates large
 * triangles from fine detail. Each class is split into clusters. Groups of clusters are then simplified to
 * half their triangle count and split again, level by level, until the error reaches the class's cull error.
 */
#pragma once

#include "server/import/preprocess/cluster_builder.h"

/* Takes ownership of `mesh`, which must not be empty. Returns an array that owns the struct lod_cluster of
 * every level. `aggregate_error` is from instance_aggregates.h, or 0 unless `instanced`. */
GPtrArray *cluster_lod_build(struct indexed_mesh mesh, const struct Material *materials, bool instanced,
                             float aggregate_error);
