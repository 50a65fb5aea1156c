/* Interprets Embree's hits in one tile: which of them stop a kind of ray, and what surface they lie on. */
#pragma once

#include "server/raytrace/ray_tracer.h"
#include "server/raytrace/tile_bvh.h"

/* The state of a query in one tile. */
struct tile_query {
    struct embree_query embree; /* first, because the filter receives its address */
    const struct ray_scene *scene;
    const struct ray_tile *tile;
    const struct tile_bvh *bvh;
    enum ray_kind kind;
    /* For single rays. The Embree ray starts at `start_distance`, where the ray enters the tile. */
    const struct ray *ray;
    double start_distance;
    GArray *all_hits;  /* or NULL */
    bool rejects_hits; /* some triangles of the tile do not stop this kind of ray */
    /* For packets. `occluder` is a large triangle that stopped a ray, if `has_occluder`. */
    bool records_occluders, has_occluder;
    struct RTCHit occluder;
};

struct hit_triangle {
    const struct Instance *instance;
    const struct bvh_mesh *mesh;
    uint32_t index, material, object;
};

/* Also installs the hit filter. `kind`, `all_hits` and `records_occluders` must be set. */
void tile_query_set_tile(struct tile_query *query, const struct ray_scene *scene, uint32_t index,
                         const struct tile_bvh *bvh);
struct hit_triangle tile_query_find_triangle(const struct tile_query *query, const struct RTCHit *hit);
/* For a single ray. `distance` is along the Embree ray. */
struct ray_hit tile_query_describe_hit(const struct tile_query *query, const struct RTCHit *embree_hit,
                                       float distance);
void hit_triangle_compute_world_vertices(const struct ray_tile *tile, const struct hit_triangle *triangle,
                                         double vertices[3][3]);
