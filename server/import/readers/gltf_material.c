/* Base colors, base color textures and alpha modes. */
#include <math.h>

#include "server/import/readers/alpha_mode.h"
#include "server/import/readers/gltf.h"
#include "server/import/readers/texture_set.h"

enum { GLTF_CLAMP = 33071, GLTF_MIRROR = 33648 };

static uint32_t convert_wrap_mode(size_t code)
{
    if (code == GLTF_CLAMP)
        return WRAP_CLAMP;
    return code == GLTF_MIRROR ? WRAP_MIRROR : WRAP_REPEAT;
}

static GBytes *load_image(struct gltf_context *gltf, const json_t *image, struct error *error)
{
    const char *uri = NULL;
    size_t view = ABSENT;
    if (!json_get_string(image, "uri", &uri, error) || !json_get_size(image, "bufferView", &view, error))
        return NULL;
    if (uri)
        return gltf_load_uri(gltf, uri, error);
    GBytes *bytes = gltf_get_buffer_view(gltf, view, error);
    return bytes ? g_bytes_ref(bytes) : NULL;
}

/* An image that fails to load produces a warning and NO_INDEX. */
static uint32_t read_image(struct gltf_context *gltf, size_t index)
{
    struct error cause;
    uint32_t texture = NO_INDEX;
    const json_t *image = gltf_get_item(gltf, "images", index, &cause);
    if (image && gltf_lookup_index(gltf, image, &texture))
        return texture;
    g_autoptr(GBytes) bytes = image ? load_image(gltf, image, &cause) : NULL;
    const char *uri = json_string_value(json_object_get(image, "uri"));
    g_autofree char *name = uri && strlen(uri) < 100 ? g_strdup(uri) : g_strdup_printf("images[%zu]", index);
    if (bytes)
        texture = texture_set_add_image(gltf->file->import, name, bytes);
    else
        texture_set_warn_skipped(gltf->file->import, &cause);
    if (image)
        gltf_cache_index(gltf, image, texture);
    return texture;
}

static bool read_texture(struct gltf_context *gltf, const json_t *reference, struct model_material *material,
                         struct error *error)
{
    size_t index = ABSENT;
    const json_t *texture = json_get_size(reference, "index", &index, error)
                                ? gltf_get_item(gltf, "textures", index, error)
                                : NULL;
    size_t image = ABSENT;
    size_t sampler_index = ABSENT;
    if (!texture || !json_get_size(texture, "source", &image, error) ||
        !json_get_size(gltf_get_extension(texture, "EXT_texture_webp"), "source", &image, error) ||
        !json_get_size(texture, "sampler", &sampler_index, error))
        return false;
    const json_t *sampler = json_array_get(json_object_get(gltf->document, "samplers"), sampler_index);
    size_t wrap_u = 0;
    size_t wrap_v = 0;
    if (!json_get_size(sampler, "wrapS", &wrap_u, error) || !json_get_size(sampler, "wrapT", &wrap_v, error))
        return false;
    material->wrap_u = convert_wrap_mode(wrap_u);
    material->wrap_v = convert_wrap_mode(wrap_v);
    material->texture = read_image(gltf, image);
    return true;
}

static bool read_uv_mapping(const json_t *reference, struct gltf_uv_mapping *mapping, struct error *error)
{
    const json_t *transform = gltf_get_extension(reference, "KHR_texture_transform");
    size_t set = reference ? 0 : ABSENT;
    double offset[2] = {0, 0};
    double scale[2] = {1, 1};
    double rotation = 0;
    if (!json_get_size(reference, "texCoord", &set, error) ||
        !json_get_size(transform, "texCoord", &set, error) ||
        !json_get_numbers(transform, "offset", 2, offset, error) ||
        !json_get_numbers(transform, "scale", 2, scale, error) ||
        !json_get_number(transform, "rotation", &rotation, error))
        return false;
    double c = cos(rotation);
    double s = sin(rotation);
    *mapping = (struct gltf_uv_mapping){
        set, {{c * scale[0], s * scale[1], offset[0]}, {-s * scale[0], c * scale[1], offset[1]}}};
    return true;
}

static bool read_alpha_mode(const json_t *object, struct model_material *material, struct error *error)
{
    const char *mode = "OPAQUE";
    double cutoff = 0.5;
    double transmission = 0;
    if (!json_get_string(object, "alphaMode", &mode, error) ||
        !json_get_number(object, "alphaCutoff", &cutoff, error) ||
        !json_get_number(gltf_get_extension(object, "KHR_materials_transmission"), "transmissionFactor",
                         &transmission, error))
        return false;
    material->alpha_cutoff = (float)CLAMP(cutoff, 0, 2);
    if (g_ascii_strcasecmp(mode, "MASK") == 0)
        material->flags = MATERIAL_MASKED;
    else if (g_ascii_strcasecmp(mode, "BLEND") == 0)
        material->flags = MATERIAL_BLENDED;
    else if (g_ascii_strcasecmp(mode, "OPAQUE") != 0)
        return REJECT_MODEL(error, "\"alphaMode\" must be OPAQUE, MASK or BLEND, not \"%.50s\"", mode);
    if (1 - transmission <= GLASS_MAX_OPACITY && material->flags != MATERIAL_MASKED)
        material->flags = MATERIAL_GLASS;
    return true;
}

static bool read_material(struct gltf_context *gltf, const json_t *object, uint32_t *index,
                          struct gltf_uv_mapping *mapping, struct error *error)
{
    const json_t *glossy = gltf_get_extension(object, "KHR_materials_pbrSpecularGlossiness");
    const json_t *surface = glossy ? glossy : json_object_get(object, "pbrMetallicRoughness");
    json_t *reference = NULL;
    if (!json_get_object(surface, glossy ? "diffuseTexture" : "baseColorTexture", &reference, error) ||
        !read_uv_mapping(reference, mapping, error))
        return false;
    const json_t *key = object ? object : gltf->document;
    if (gltf_lookup_index(gltf, key, index))
        return true;

    double color[4] = {1, 1, 1, 1};
    struct model_material material = model_make_solid_color_material(1, 1, 1);
    if (!json_get_numbers(surface, glossy ? "diffuseFactor" : "baseColorFactor", 4, color, error) ||
        !read_alpha_mode(object, &material, error) ||
        (reference && !read_texture(gltf, reference, &material, error)))
        return false;
    for (int i = 0; i < 4; i++)
        material.color[i] = (float)CLAMP(color[i], 0, 1);
    *index = model_add_material(gltf->file->import->model, material);
    gltf_cache_index(gltf, key, *index);
    return true;
}

bool gltf_read_material(struct gltf_context *gltf, size_t index, uint32_t *material,
                        struct gltf_uv_mapping *mapping, struct error *error)
{
    const json_t *object = index == ABSENT ? NULL : gltf_get_item(gltf, "materials", index, error);
    if (!object && index != ABSENT)
        return false;
    return read_material(gltf, object, material, mapping, error) ||
           FAIL_WITH_PREFIX(error, "materials[%zu]", index);
}
