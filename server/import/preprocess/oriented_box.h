/* An oriented bounding box (OBB) whose axes follow the faces of a box-shaped or flat mesh. */
#pragma once

#include <cglm/struct/mat3.h>

#include "server/import/preprocess/indexed_mesh.h"

struct oriented_box {
    mat3s axes; /* a rotation from box space */
    vec3s center;
    vec3s half_size; /* z is the least */
};

/* Returns a box that encloses `mesh`. Its axes are zero if the mesh has no area. */
struct oriented_box oriented_box_fit(const struct indexed_mesh *mesh);

/* `coordinates` are in half sizes, so the box spans -1 to 1. */
vec3s oriented_box_get_point(const struct oriented_box *box, vec3s coordinates);
bool oriented_box_contains_point(const struct oriented_box *box, vec3s point);
