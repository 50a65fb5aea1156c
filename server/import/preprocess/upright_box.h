/* A box that is rotated about the y axis only, fitted to one solid or to a set of them, and the proxy meshes
 * that replace those solids. */
#pragma once

#include "server/import/preprocess/indexed_mesh.h"

/* Each proxy mesh has a flat top, vertical walls and about the volume of the solids. The value is its
 * triangle count.
 */
enum upright_shape { UPRIGHT_TRIANGULAR_PRISM = 8, UPRIGHT_BOX = BOX_TRIANGLE_COUNT };

struct upright_box {
    vec3s axis;         /* horizontal unit vector: the x axis of box space */
    struct aabb bounds; /* in box space; the top and the bottom are the middles of their ranges */
    float top_range[2], bottom_range[2]; /* the least and the greatest among the solids */
    float footprint_area, volume;        /* of the solids */
    vec3s top_color, wall_color;         /* means of the 8-bit channels */
    uint32_t object;
    float outline_error; /* estimated horizontal distance from the solids */
    float min_error;     /* see box_merging_simplify */
};

/* Returns false unless `submesh`, which is one component, is an untextured solid that resembles its box. */
bool upright_box_fit(struct upright_box *box, const struct indexed_mesh *submesh);

/* The result has the axis and the object of the box with the greater footprint. */
struct upright_box upright_box_merge(const struct upright_box *a, const struct upright_box *b);

/* Estimates the distance between the surfaces of the proxy mesh and of the solids. At least `min_error`. */
float upright_box_estimate_error(const struct upright_box *box, enum upright_shape shape);

/* Returns the bounds in mesh space. */
struct aabb upright_box_compute_aabb(const struct upright_box *box);

/* Appends the proxy mesh, whose triangles are copies of `prototype`. `mesh` must have capacity for 1.5
 * vertices for each triangle. */
void upright_box_append_proxy(struct indexed_mesh *mesh, const struct upright_box *box,
                              enum upright_shape shape, struct mesh_triangle prototype);
