/* Selects the groups of clusters that are simplified together. A group's boundary is locked, so clusters with
 * the longest shared boundaries are grouped, which also unlocks the previous level's boundaries. */
#pragma once

#include "server/import/preprocess/cluster_builder.h"
#include "server/import/preprocess/partition.h"

#define LOD_GROUP_MAX_TRIANGLES (16 * CLUSTER_MAX_TRIANGLES)

/* Reorders `clusters` and returns a struct index_span per group. */
GArray *lod_groups_create(GPtrArray *clusters);
