/* Splits meshes into clusters (meshlets), the nodes of the LOD hierarchy. */
#pragma once

#include "server/import/preprocess/connected_components.h"

struct lod_cluster {
    struct indexed_mesh mesh; /* one material key; within the CLUSTER_MAX_* limits */
    struct aabb box;
    struct bounding_sphere lod_sphere, parent_sphere;
    float error, parent_error; /* parent_error is 0 until the cluster has parents */
    uint32_t level;
    GArray *merged_objects; /* uint32_t, or NULL: objects that this cluster or a sibling merges with others */
    int failure_count;      /* failed simplifications of groups that contained it */
};

/* Splits `submeshes` of one normalized mesh into compact, well-filled clusters of level 0, and appends them
 * to `clusters`. */
void lod_clusters_build(GPtrArray *clusters, const struct indexed_mesh *submeshes, size_t count);

/* Concatenates `clusters` into one normalized mesh. */
struct indexed_mesh lod_clusters_merge(struct lod_cluster *const *clusters, size_t count);

void lod_cluster_free(void *cluster);
