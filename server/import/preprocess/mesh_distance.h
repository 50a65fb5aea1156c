/* Estimates the one-sided Hausdorff distance between meshes by sampling. A point inside a solid is not
 * visible, so its distance is 0. */
#pragma once

#include "server/import/preprocess/bvh.h"
#include "server/import/preprocess/indexed_mesh.h"

struct distance_plane {
    vec3s point, normal;
};

struct distance_target {
    struct indexed_mesh mesh; /* borrowed; normalized and not empty */
    struct bvh tree;
    bool *is_solid_triangle; /* whether each triangle is part of a closed solid; NULL if none is */
    struct distance_plane
        *convex_planes; /* for each triangle; NULL unless the mesh is one small convex solid */
};

void distance_target_init(struct distance_target *target, const struct indexed_mesh *mesh);
void distance_target_destroy(struct distance_target *target);

struct distance_query {
    int samples_per_edge;      /* 1 samples only vertices and centroids */
    float distance;            /* running maximum; smaller distances are not computed exactly */
    float early_exit_distance; /* sampling may stop once `distance` reaches this */
    uint32_t nearest_triangle; /* the target's triangle nearest to the farthest sample */
};

/* Raises `query->distance` to the maximum distance from a sample of `mesh` to `target`. */
void mesh_distance_measure(const struct distance_target *target, const struct indexed_mesh *mesh,
                           struct distance_query *query);
