#include "server/import/readers/cad_material.h"

#include "server/import/readers/alpha_mode.h"
#include "server/import/readers/texture_set.h"

#define DEFAULT_GRAY 0.7F /* linear */

static float clamp_to_unit_range(float value)
{
    return value > 0 ? MIN(value, 1) : 0;
}

uint32_t cad_material_add_to_model(struct import_context *import, struct cad_material source,
                                   bool has_vertex_colors)
{
    /* Exporters write an arbitrary color for a textured material. */
    bool is_textured = source.texture != NO_INDEX;
    float gray = has_vertex_colors || is_textured ? 1 : DEFAULT_GRAY;
    struct model_material material = model_make_solid_color_material(gray, gray, gray);
    for (int i = 0; source.color && !is_textured && i < 3; i++)
        material.color[i] = model_decode_srgb(clamp_to_unit_range(source.color[i]));
    /* Exporters disagree on whether 0 or 1 means opaque, so opacity 0 is treated as opaque. */
    material.color[3] = source.opacity > 0 ? clamp_to_unit_range(source.opacity) : 1;
    bool has_mask = source.mask != NO_INDEX && source.mask != source.texture;
    material.texture =
        has_mask ? texture_set_add_masked(import, source.texture, source.mask) : source.texture;
    material.wrap_u = source.wrap_u;
    material.wrap_v = source.wrap_v;
    material.flags = MATERIAL_BLENDED;
    return model_add_material(import->model, material);
}

uint32_t cad_material_pack_vertex_color(const double color[3])
{
    double channel_max = color[0] > 1 || color[1] > 1 || color[2] > 1 ? 255 : 1;
    return model_pack_srgb_color((float[]){(float)(color[0] / channel_max), (float)(color[1] / channel_max),
                                           (float)(color[2] / channel_max), 1});
}
