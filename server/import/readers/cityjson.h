/* Reader for CityJSON 1.0 to 2.0 and CityJSONSeq (a header document followed by features). */
#pragma once

#include "server/import/readers/city_materials.h"
#include "server/import/readers/json_scanner.h"
#include "server/import/readers/surface_list.h"

bool cityjson_read_file(struct model_file *file, struct error *error);

/* The rest is private to the cityjson_*.c files. */

/* The arrays that a geometry's indices refer to. */
struct cityjson_arrays {
    GArray *vertices; /* double[3], in the file's CRS */
    GArray *uvs;      /* double[2] */
    json_t *materials, *textures;
    json_t *material_theme, *texture_theme; /* the default themes' names */
};

struct cityjson_context {
    struct city_material_table material_table;
    struct surface_list surfaces;    /* of the current object */
    struct surface_builder *builder; /* all geometry except template instances */
    double scale[3], translation[3];
    json_t *templates;
    struct cityjson_arrays template_lists;
    GHashTable *built_templates; /* template json_t pointer to a GArray of struct mesh_instance */
};

/* Appends the surfaces of `geometry` to `surfaces`. */
bool cityjson_add_surfaces(struct cityjson_context *city, struct surface_list *surfaces,
                           const json_t *geometry, const char *object_type,
                           const struct cityjson_arrays *lists, struct error *error);

/* Returns the array nesting depth of the surfaces in a geometry of `type`: 0 for points and lines, -1 if
 * unknown. */
int cityjson_get_surface_depth(const char *type);

/* Adds each member of the "CityObjects" object `text` at its highest LOD. */
bool cityjson_add_objects(struct cityjson_context *city, struct json_slice text,
                          const struct cityjson_arrays *lists, struct error *error);
