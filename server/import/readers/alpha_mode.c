#include "server/import/readers/alpha_mode.h"

struct alpha_range {
    uint32_t min_alpha, max_alpha; /* 0 to 255 */
};

static const struct alpha_range EMPTY_RANGE = {255, 0};
static const struct alpha_range OPAQUE = {255, 255};

static void extend_range(struct alpha_range *range, const uint32_t *colors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        range->min_alpha = MIN(range->min_alpha, colors[i] >> 24);
        range->max_alpha = MAX(range->max_alpha, colors[i] >> 24);
    }
}

static struct alpha_range *compute_vertex_ranges(const struct model *model)
{
    struct alpha_range *ranges = g_new0(struct alpha_range, model->materials->len + 1);
    for (size_t i = 0; i < model->materials->len; i++)
        ranges[i] = EMPTY_RANGE;
    for (size_t i = 0; i < model->meshes->len; i++) {
        const struct model_mesh *mesh = &g_array_index(model->meshes, struct model_mesh, i);
        for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
            if (part->colors)
                extend_range(&ranges[part->material], part->colors, part->vertex_count);
            else
                ranges[part->material].max_alpha = 255;
        }
    }
    return ranges;
}

static void resolve_material_mode(struct model_material *material, struct alpha_range texels,
                                  struct alpha_range vertices)
{
    float min_alpha = material->color[3] * (float)(texels.min_alpha * vertices.min_alpha) / (255 * 255);
    float max_alpha = material->color[3] * (float)(texels.max_alpha * vertices.max_alpha) / (255 * 255);
    if (material->flags == MATERIAL_BLENDED) {
        material->flags = max_alpha > 0 && max_alpha <= GLASS_MAX_OPACITY ? MATERIAL_GLASS : MATERIAL_MASKED;
        material->alpha_cutoff = max_alpha > 0 ? max_alpha / 2 : 0.5F;
    }
    /* Disable an alpha test that always passes, because it slows the rasterizer. */
    if (material->flags == MATERIAL_MASKED && min_alpha >= material->alpha_cutoff)
        material->flags = 0;
}

void alpha_mode_resolve_all(struct model *model)
{
    g_autofree struct alpha_range *vertices = compute_vertex_ranges(model);
    g_autofree struct alpha_range *texels = g_new0(struct alpha_range, model->textures->len + 1);
    for (size_t i = 0; i < model->textures->len; i++) {
        const struct model_texture *texture = &g_array_index(model->textures, struct model_texture, i);
        texels[i] = EMPTY_RANGE;
        extend_range(&texels[i], texture->texels, (size_t)texture->width * texture->height);
    }
    for (size_t i = 0; i < model->materials->len; i++) {
        struct model_material *material = &g_array_index(model->materials, struct model_material, i);
        resolve_material_mode(material, material->texture == NO_INDEX ? OPAQUE : texels[material->texture],
                              vertices[i]);
    }
}
