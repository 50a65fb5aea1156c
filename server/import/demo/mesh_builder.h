/* Builds a mesh from closed primitives. Colors are sRGB, as 0xRRGGBB. */
#pragma once

#include <cglm/struct/vec3.h>

#include "server/import/model/model.h"

/* Indices into the model's materials. */
enum demo_material {
    DEMO_MATERIAL_PLAIN,
    DEMO_MATERIAL_WINDOWS,
    DEMO_MATERIAL_RIBBONS,
    DEMO_MATERIAL_GLASS,
    DEMO_MATERIAL_COUNT
};

#define STORY_HEIGHT 3.4F /* meters; also the width of a window bay */
#define FACADE_BAYS 4     /* bays per texture, in u and in v */

struct mesh_builder {
    struct {
        GArray *positions, *normals, *uvs, *colors, *triangles;
    } parts[DEMO_MATERIAL_COUNT];
};

struct surface_style {
    enum demo_material material; /* of the side faces */
    uint32_t side_color, cap_color;
};

struct ground_rect {
    float x0, z0, x1, z1;
};

void mesh_builder_init(struct mesh_builder *builder);
/* Adds the mesh to `model` and returns its index. `builder` must be initialized again before reuse. */
uint32_t mesh_builder_finish(struct mesh_builder *builder, struct model *model);

/* Returns the vertex index. `normal` must be NULL for all of a builder's vertices or for none. */
uint32_t mesh_builder_add_vertex(struct mesh_builder *builder, vec3s position, const vec3s *normal,
                                 uint32_t color);
void mesh_builder_add_triangle(struct mesh_builder *builder, uint32_t a, uint32_t b, uint32_t c);

void mesh_builder_add_box(struct mesh_builder *builder, struct ground_rect rect, float y0, float y1,
                          struct surface_style style);
/* Adds a frustum with `side_count` sides: radii[0] at `base` and radii[1] at `height` above it. */
void mesh_builder_add_cylinder(struct mesh_builder *builder, vec3s base, float height, const float radii[2],
                               int side_count, struct surface_style style);
void mesh_builder_add_beam(struct mesh_builder *builder, vec3s from, vec3s to, float thickness,
                           uint32_t color);
/* Adds a gable roof whose ridge is parallel to the longer side of `rect`. */
void mesh_builder_add_roof(struct mesh_builder *builder, struct ground_rect rect, float eaves, float rise,
                           uint32_t tile_color, uint32_t gable_color);

static inline struct surface_style surface_style_make_solid(uint32_t color)
{
    return (struct surface_style){DEMO_MATERIAL_PLAIN, color, color};
}

static inline vec3s vec3_make(float x, float y, float z)
{
    return (vec3s){{x, y, z}};
}

static inline struct ground_rect ground_rect_inset(struct ground_rect rect, float margin)
{
    return (struct ground_rect){rect.x0 + margin, rect.z0 + margin, rect.x1 - margin, rect.z1 - margin};
}

static inline struct ground_rect ground_rect_make_centered(float x, float z, float half_x, float half_z)
{
    return (struct ground_rect){x - half_x, z - half_z, x + half_x, z + half_z};
}

static inline vec3s ground_rect_get_center(struct ground_rect rect, float y)
{
    return vec3_make((rect.x0 + rect.x1) / 2, y, (rect.z0 + rect.z1) / 2);
}

uint32_t demo_mix_colors(uint32_t a, uint32_t b, float fraction);
/* Converts 0xRRGGBB to the color format of struct VertexAttributes. */
uint32_t demo_pack_color(uint32_t color);
