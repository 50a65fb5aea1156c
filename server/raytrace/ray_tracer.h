/* Ray queries against full-detail geometry, in world space. Rays obey hidden objects and alpha masks. A
 * tracer belongs to one thread, and keeps the BVHs that it has used in memory until it is freed. */
#pragma once

#include "server/raytrace/ray_scene.h"

#define PACKET_SIZE 8

enum ray_kind {
    RAY_CAMERA,    /* is stopped by every surface */
    RAY_LIGHT,     /* passes through glass */
    RAY_ENCLOSURE, /* passes through foliage: vegetation and alpha-masked materials */
};

struct ray {
    double origin[3], direction[3]; /* `direction` has unit length */
    double max_distance;
    enum ray_kind kind;
};

struct ray_hit {
    double distance, position[3];
    double normal[3];   /* unit, geometric, on the side of the ray's origin */
    bool is_front_face; /* the triangle is counter-clockwise from that side */
    bool is_foliage;
    uint32_t object, layer;
    enum object_class object_class;
    float color[3]; /* linear, without the texture */
};

/* Similar unit directions, none below the horizon. */
struct ray_packet {
    float directions[3][PACKET_SIZE]; /* x, y and z */
    float min_slope;                  /* the tangent of the lowest elevation */
    /* Optional: a sphere that bounds the directions of `group_size` packets, starting with this one. */
    float group_center[3], group_radius;
    uint32_t group_size;
};

struct ray_tracer *ray_tracer_create(struct ray_scene *scene);
void ray_tracer_free(struct ray_tracer *tracer);
const struct ray_scene *ray_tracer_get_scene(const struct ray_tracer *tracer);

bool ray_tracer_find_hit(struct ray_tracer *tracer, const struct ray *ray, struct ray_hit *hit);
/* Replaces the contents of `hits` (of struct ray_hit) with every hit along `ray`, the farthest first. */
void ray_tracer_find_all_hits(struct ray_tracer *tracer, const struct ray *ray, GArray *hits);
bool ray_tracer_is_occluded(struct ray_tracer *tracer, const struct ray *ray);

/* Traces lane n of packets[i] from `origin` if bit n of masks[i] is set, and clears that bit if the ray is
 * occluded. */
void ray_tracer_trace_packets(struct ray_tracer *tracer, const double origin[3], enum ray_kind kind,
                              const struct ray_packet *packets, size_t count, uint8_t *masks);

typedef void triangle_visitor(void *context, uint32_t object, double vertices[3][3]);
/* Calls `visit` with the world-space vertices of each triangle of `objects` in one tile, except alpha-masked
 * ones. It must not use `tracer`. */
void ray_tracer_visit_triangles(struct ray_tracer *tracer, uint32_t tile_index,
                                const struct object_set *objects, triangle_visitor *visit, void *context);
