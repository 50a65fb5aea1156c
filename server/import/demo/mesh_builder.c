#include "server/import/demo/mesh_builder.h"

#define MAX_SIDES 24

void mesh_builder_init(struct mesh_builder *builder)
{
    for (int i = 0; i < DEMO_MATERIAL_COUNT; i++) {
        builder->parts[i].positions = g_array_new(FALSE, FALSE, sizeof(float[3]));
        builder->parts[i].normals = g_array_new(FALSE, FALSE, sizeof(float[3]));
        builder->parts[i].uvs = g_array_new(FALSE, FALSE, sizeof(float[2]));
        builder->parts[i].colors = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        builder->parts[i].triangles = g_array_new(FALSE, FALSE, sizeof(uint32_t[3]));
    }
}

/* Frees `array` and returns its data, or NULL if it is empty. */
static void *steal_array_data(GArray *array)
{
    size_t bytes = (size_t)array->len * g_array_get_element_size(array);
    return g_realloc(g_array_free(array, FALSE), bytes);
}

uint32_t mesh_builder_finish(struct mesh_builder *builder, struct model *model)
{
    struct model_mesh mesh = {0};
    for (uint32_t i = 0; i < DEMO_MATERIAL_COUNT; i++) {
        struct model_part part = {.material = i,
                                  .vertex_count = builder->parts[i].positions->len,
                                  .triangle_count = builder->parts[i].triangles->len};
        part.positions = steal_array_data(builder->parts[i].positions);
        part.normals = steal_array_data(builder->parts[i].normals);
        part.uvs = steal_array_data(builder->parts[i].uvs);
        part.colors = steal_array_data(builder->parts[i].colors);
        part.triangles = steal_array_data(builder->parts[i].triangles);
        model_mesh_add_part(&mesh, part);
    }
    return model_add_mesh(model, mesh);
}

uint32_t demo_mix_colors(uint32_t a, uint32_t b, float fraction)
{
    uint32_t mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (uint32_t)lrintf(glm_lerpc((float)(a >> shift & 255), (float)(b >> shift & 255), fraction))
                 << shift;
    return mixed;
}

uint32_t demo_pack_color(uint32_t color)
{
    return GUINT32_SWAP_LE_BE(color << 8 | 255);
}

static uint32_t add_vertex(struct mesh_builder *builder, enum demo_material material, vec3s position,
                           uint32_t color)
{
    g_array_append_vals(builder->parts[material].colors, &(uint32_t){demo_pack_color(color)}, 1);
    return g_array_append_val(builder->parts[material].positions, position)->len - 1;
}

uint32_t mesh_builder_add_vertex(struct mesh_builder *builder, vec3s position, const vec3s *normal,
                                 uint32_t color)
{
    if (normal)
        g_array_append_vals(builder->parts[DEMO_MATERIAL_PLAIN].normals, normal, 1);
    return add_vertex(builder, DEMO_MATERIAL_PLAIN, position, color);
}

void mesh_builder_add_triangle(struct mesh_builder *builder, uint32_t a, uint32_t b, uint32_t c)
{
    g_array_append_vals(builder->parts[DEMO_MATERIAL_PLAIN].triangles, (uint32_t[]){a, b, c}, 1);
}

/* Sets UVs so that each side has an integer number of bays and stories. */
static void add_facade(struct mesh_builder *builder, vec3s rings[2][MAX_SIDES], uint32_t count,
                       struct surface_style style)
{
    float story_count = fmaxf(1, roundf((rings[1][0].y - rings[0][0].y) / STORY_HEIGHT));
    float bays = 0;
    for (uint32_t i = 0; i <= count; i++) {
        uint32_t top = 0;
        for (int end = 0; end < 2; end++) {
            top = add_vertex(builder, style.material, rings[end][i % count], style.side_color);
            float uv[2] = {bays / FACADE_BAYS, end ? 0 : story_count / FACADE_BAYS};
            g_array_append_vals(builder->parts[style.material].uvs, uv, 1);
        }
        if (i > 0)
            g_array_append_vals(builder->parts[style.material].triangles,
                                (uint32_t[]){top - 3, top - 1, top, top - 3, top, top - 2}, 2);
        bays += fmaxf(
            1, roundf(glms_vec3_distance(rings[0][i % count], rings[0][(i + 1) % count]) / STORY_HEIGHT));
    }
}

/* Appends the vertices of both rings, interleaved. Returns the first vertex's index. */
static uint32_t add_rings(struct mesh_builder *builder, vec3s rings[2][MAX_SIDES], uint32_t count,
                          uint32_t color)
{
    for (uint32_t i = 0; i < 2 * count; i++)
        add_vertex(builder, DEMO_MATERIAL_PLAIN, rings[i % 2][i / 2], color);
    return builder->parts[DEMO_MATERIAL_PLAIN].positions->len - 2 * count;
}

/* Adds the solid between two convex rings. Either winding is valid: preprocessing orients solids outward. */
static void loft_rings(struct mesh_builder *builder, vec3s rings[2][MAX_SIDES], uint32_t count,
                       struct surface_style style)
{
    uint32_t first = add_rings(builder, rings, count, style.cap_color);
    for (uint32_t position = first + 2; position + 2 < first + 2 * count; position += 2) {
        mesh_builder_add_triangle(builder, first, position + 2, position);
        mesh_builder_add_triangle(builder, first + 1, position + 1, position + 3);
    }
    if (style.material != DEMO_MATERIAL_PLAIN) {
        add_facade(builder, rings, count, style);
        return;
    }
    if (style.side_color != style.cap_color)
        first = add_rings(builder, rings, count, style.side_color);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t current = first + 2 * i;
        uint32_t next = first + 2 * ((i + 1) % count);
        mesh_builder_add_triangle(builder, current, next, next + 1);
        mesh_builder_add_triangle(builder, current, next + 1, current + 1);
    }
}

void mesh_builder_add_box(struct mesh_builder *builder, struct ground_rect rect, float y0, float y1,
                          struct surface_style style)
{
    vec3s rings[2][MAX_SIDES];
    for (int i = 0; i < 8; i++)
        rings[i / 4][i % 4] =
            vec3_make(i % 4 < 2 ? rect.x0 : rect.x1, i < 4 ? y0 : y1, (i + 1) % 4 < 2 ? rect.z0 : rect.z1);
    loft_rings(builder, rings, 4, style);
}

void mesh_builder_add_cylinder(struct mesh_builder *builder, vec3s base, float height, const float radii[2],
                               int side_count, struct surface_style style)
{
    vec3s rings[2][MAX_SIDES] = {0};
    for (int end = 0; end < 2; end++)
        for (int i = 0; i < side_count; i++) {
            float angle = 2 * GLM_PIf * ((float)i + 0.5F) / (float)side_count;
            rings[end][i] = glms_vec3_add(
                base, vec3_make(radii[end] * sinf(angle), (float)end * height, radii[end] * cosf(angle)));
        }
    loft_rings(builder, rings, (uint32_t)side_count, style);
}

void mesh_builder_add_beam(struct mesh_builder *builder, vec3s from, vec3s to, float thickness,
                           uint32_t color)
{
    vec3s along = glms_vec3_normalize(glms_vec3_sub(to, from));
    vec3s across = glms_vec3_crossn(along, fabsf(along.y) < 0.9F ? vec3_make(0, 1, 0) : vec3_make(1, 0, 0));
    vec3s over = glms_vec3_cross(along, across);
    vec3s rings[2][MAX_SIDES];
    for (int i = 0; i < 8; i++) {
        vec3s side = glms_vec3_muladds(across, (i % 4 < 2 ? -0.5F : 0.5F) * thickness, i < 4 ? from : to);
        rings[i / 4][i % 4] = glms_vec3_muladds(over, ((i + 1) % 4 < 2 ? -0.5F : 0.5F) * thickness, side);
    }
    loft_rings(builder, rings, 4, surface_style_make_solid(color));
}

void mesh_builder_add_roof(struct mesh_builder *builder, struct ground_rect rect, float eaves, float rise,
                           uint32_t tile_color, uint32_t gable_color)
{
    bool along_x = rect.x1 - rect.x0 > rect.z1 - rect.z0;
    vec3s rings[2][MAX_SIDES];
    for (int end = 0; end < 2; end++)
        for (int i = 0; i < 3; i++)
            rings[end][i] = vec3_make(glm_lerp(rect.x0, rect.x1, along_x ? (float)end : (float)i / 2),
                                      eaves + (i == 1 ? rise : 0),
                                      glm_lerp(rect.z0, rect.z1, along_x ? (float)i / 2 : (float)end));
    loft_rings(builder, rings, 3, (struct surface_style){DEMO_MATERIAL_PLAIN, tile_color, gable_color});
}
