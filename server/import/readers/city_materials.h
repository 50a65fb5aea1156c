/* Materials for the surfaces of city models, from their appearance or else their semantic type. */
#pragma once

#include "server/import/readers/import_context.h"

/* Deduplicates materials and images. */
struct city_material_table {
    struct model_file *file;
    GHashTable *materials; /* struct model_material bytes to material index */
    GHashTable *images;    /* image name to texture index */
};

/* The inputs that determine a surface's material. Any pointer may be NULL. The types are CityGML's names. */
struct city_appearance {
    const char *object_type, *surface_type;
    const char *image, *wrap_mode;
    const double *color; /* sRGB */
    double transparency;
};

void city_material_table_init(struct city_material_table *material_table, struct model_file *file);
void city_material_table_destroy(struct city_material_table *material_table);
uint32_t city_get_or_add_material(struct city_material_table *material_table,
                                  const struct city_appearance *appearance);

/* Adds a material in the color of the feature or surface `type`, and returns its index. */
uint32_t city_add_type_material(struct model_file *file, const char *type);
