/* Selects a surface's material. Precedence: texture, material, color by surface type, color by object
 * type. */
#include "server/import/readers/city_materials.h"

#include "server/import/readers/alpha_mode.h"
#include "server/import/readers/texture_set.h"

#define DEFAULT_COLOR 0xd8d4cc

static const struct {
    const char *prefix;
    uint32_t srgb;
} TYPE_COLORS[] = {
    {"RoofSurface", 0xb8705a},
    {"WallSurface", 0xe4ddd0},
    {"GroundSurface", 0x9a968e},
    {"Window", 0x6f8ea6},
    {"Door", 0x7a5c44},
    {"Water", 0x6f9cb8},
    {"TrafficArea", 0x8c8c90},
    {"AuxiliaryTrafficArea", 0xa4ad90},
    {"Road", 0x8c8c90},
    {"Railway", 0x7c7470},
    {"TransportSquare", 0xa8a49c},
    {"Bridge", 0xb4b0a8},
    {"Tunnel", 0x9c9890},
    {"PlantCover", 0x86a868},
    {"SolitaryVegetationObject", 0x5c8a4a},
    {"LandUse", 0xc0bc9c},
    {"TINRelief", 0xb0b494},
    {"ReliefFeature", 0xb0b494},
    {"CityFurniture", 0x88888c},
};

static uint32_t get_type_color(const char *type, uint32_t fallback)
{
    for (size_t i = 0; type && i < G_N_ELEMENTS(TYPE_COLORS); i++)
        if (*type == *TYPE_COLORS[i].prefix && g_str_has_prefix(type, TYPE_COLORS[i].prefix))
            return TYPE_COLORS[i].srgb;
    return fallback;
}

static uint32_t get_or_add_image(struct city_material_table *material_table, const char *name)
{
    const uint32_t *cached = g_hash_table_lookup(material_table->images, name);
    if (cached)
        return *cached;
    uint32_t texture = texture_set_add_file(material_table->file, name);
    g_hash_table_insert(material_table->images, g_strdup(name), g_memdup2(&texture, sizeof texture));
    return texture;
}

static struct model_material build_material(struct city_material_table *material_table,
                                            const struct city_appearance *appearance)
{
    struct model_material material = model_make_solid_color_material(1, 1, 1);
    const char *image = appearance->image;
    material.texture = image ? get_or_add_image(material_table, image) : NO_INDEX;
    material.flags = MATERIAL_BLENDED;
    double transparency = appearance->transparency;
    material.color[3] = 1 - (float)CLAMP(transparency, 0, 1);
    if (material.texture != NO_INDEX) {
        const char *wrap = appearance->wrap_mode;
        if (wrap && !g_str_equal(wrap, "wrap"))
            material.wrap_u = material.wrap_v = g_str_equal(wrap, "mirror") ? WRAP_MIRROR : WRAP_CLAMP;
        return material;
    }
    const double *color = appearance->color;
    uint32_t by_type =
        get_type_color(appearance->surface_type, get_type_color(appearance->object_type, DEFAULT_COLOR));
    for (int i = 0; i < 3; i++)
        material.color[i] = (float)(color ? CLAMP(color[i], 0, 1) : (by_type >> (16 - 8 * i) & 0xff) / 255.0);
    for (int i = 0; i < 3; i++)
        material.color[i] = model_decode_srgb(material.color[i]);
    return material;
}

uint32_t city_get_or_add_material(struct city_material_table *material_table,
                                  const struct city_appearance *appearance)
{
    struct model_material material = build_material(material_table, appearance);
    g_autoptr(GBytes) key = g_bytes_new(&material, sizeof material);
    const uint32_t *cached = g_hash_table_lookup(material_table->materials, key);
    if (cached)
        return *cached;
    uint32_t index = model_add_material(material_table->file->import->model, material);
    g_hash_table_insert(material_table->materials, g_steal_pointer(&key), g_memdup2(&index, sizeof index));
    return index;
}

void city_material_table_init(struct city_material_table *material_table, struct model_file *file)
{
    *material_table = (struct city_material_table){
        file,
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void city_material_table_destroy(struct city_material_table *material_table)
{
    g_hash_table_unref(material_table->materials);
    g_hash_table_unref(material_table->images);
}

uint32_t city_add_type_material(struct model_file *file, const char *type)
{
    return model_add_material(file->import->model,
                              build_material(&(struct city_material_table){.file = file},
                                             &(struct city_appearance){.object_type = type}));
}
