/* Decodes the full-detail triangles and the alpha tests of a prepared model, for ray tracing. Thread-safe. */
#pragma once

#include "server/scene/prepared_model.h"

/* Closed, opaque surfaces are wound counter-clockwise from outside. Others keep the file's winding. */
struct mesh_triangles {
    size_t vertex_count, triangle_count;
    float (*positions)[3];               /* in mesh space; 16 bytes of padding follow, for vector loads */
    struct VertexAttributes *attributes; /* for each vertex; NULL if no triangle has any */
    uint32_t (*indices)[3];
    uint32_t *objects;   /* for each triangle; see scene_tile_get_object */
    uint32_t *materials; /* for each triangle, an index into model->materials */
};

/* On failure `triangles` needs no cleanup. */
bool mesh_triangles_decode(struct mesh_triangles *triangles, const struct prepared_model *model,
                           uint32_t mesh, struct error *error);
void mesh_triangles_clear(struct mesh_triangles *triangles);

/* The alpha test of a material that has MATERIAL_MASKED. */
struct alpha_test {
    struct Material material;
    uint8_t *alphas; /* mip level 0, or NULL without a texture */
};

/* On failure `test` needs no cleanup. */
bool alpha_test_load(struct alpha_test *test, const struct prepared_model *model, uint32_t material,
                     struct error *error);
void alpha_test_clear(struct alpha_test *test);

/* Whether `triangle` is opaque at the barycentric coordinates (u, v), which weight its second and third
 * vertex. Filters bilinearly, as the renderer does for a magnified texture. */
bool alpha_test_is_opaque(const struct alpha_test *test, const struct mesh_triangles *triangles,
                          size_t triangle, float u, float v);
