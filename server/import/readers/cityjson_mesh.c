/* Collects the surfaces of CityJSON geometries, with their materials and texture coordinates. */
#include "server/import/readers/cityjson.h"
#include "server/import/readers/object_classes.h"

#define REJECT_NESTING(error)                                                                                \
    REJECT_MODEL(error, "\"boundaries\" has the wrong nesting depth for the geometry's type")

/* Parallel nested arrays, traversed together. Only `boundaries` is required. */
struct cityjson_nested_arrays {
    const json_t *boundaries, *semantics, *material, *texture;
};

struct cityjson_geometry {
    struct city_material_table *material_table;
    struct surface_list *output;
    const char *object_type;
    const json_t *surfaces; /* semantics.surfaces */
    const struct cityjson_arrays *lists;
};

int cityjson_get_surface_depth(const char *type)
{
    static const struct {
        const char *type;
        int depth;
    } DEPTHS[] = {{"MultiPoint", 0}, {"MultiLineString", 0}, {"MultiSurface", 1},  {"CompositeSurface", 1},
                  {"Solid", 2},      {"MultiSolid", 3},      {"CompositeSolid", 3}};
    for (size_t i = 0; type && i < G_N_ELEMENTS(DEPTHS); i++)
        if (g_str_equal(type, DEPTHS[i].type))
            return DEPTHS[i].depth;
    return -1;
}

static const json_t *get_array_item(const json_t *list, const json_t *index)
{
    size_t position;
    return json_convert_to_size(index, &position) ? json_array_get(list, position) : NULL;
}

/* `texture` is the texture index followed by one UV index per point. */
static bool add_ring(const struct cityjson_geometry *geometry, const json_t *ring, size_t ring_index,
                     const json_t *texture, struct error *error)
{
    const struct cityjson_arrays *lists = geometry->lists;
    if (!json_is_array(ring))
        return REJECT_NESTING(error);
    surface_list_begin_ring(geometry->output);
    for (size_t i = 0, vertex, index; i < json_array_size(ring); i++) {
        if (!json_convert_to_size(json_array_get(ring, i), &vertex) || vertex >= lists->vertices->len)
            return REJECT_MODEL(
                error, "\"boundaries\": item %zu of ring %zu must be an index below the vertex count %u", i,
                ring_index, lists->vertices->len);
        float uv[2] = {0, 0};
        if (json_convert_to_size(json_array_get(texture, i + 1), &index) && index < lists->uvs->len) {
            uv[0] = (float)g_array_index(lists->uvs, double, 2 * index);
            uv[1] = (float)(1 - g_array_index(lists->uvs, double, 2 * index + 1));
        }
        surface_list_add_point(geometry->output, &g_array_index(lists->vertices, double, 3 * vertex), uv);
    }
    return true;
}

static bool add_surface(const struct cityjson_geometry *geometry, struct cityjson_nested_arrays surface,
                        struct error *error)
{
    const json_t *material = get_array_item(geometry->lists->materials, surface.material);
    const json_t *texture =
        get_array_item(geometry->lists->textures, json_array_get(json_array_get(surface.texture, 0), 0));
    double color[3];
    struct city_appearance appearance = {
        geometry->object_type,
        json_string_value(json_object_get(get_array_item(geometry->surfaces, surface.semantics), "type")),
        json_string_value(json_object_get(texture, "image")),
        json_string_value(json_object_get(texture, "wrapMode")),
        json_convert_to_numbers(json_object_get(material, "diffuseColor"), 3, color) ? color : NULL,
        json_number_value(json_object_get(material, "transparency")),
    };
    if (object_classes_is_virtual_type(appearance.surface_type))
        return true;
    surface_list_begin_surface(geometry->output,
                               city_get_or_add_material(geometry->material_table, &appearance));
    for (size_t i = 0; i < json_array_size(surface.boundaries); i++)
        if (!add_ring(geometry, json_array_get(surface.boundaries, i), i, json_array_get(surface.texture, i),
                      error))
            return false;
    return true;
}

/* A scalar applies to all nested elements. */
static const json_t *get_nested_value(const json_t *values, size_t index)
{
    return json_is_array(values) ? json_array_get(values, index) : values;
}

static bool add_nested_surfaces(const struct cityjson_geometry *geometry, struct cityjson_nested_arrays level,
                                int depth, struct error *error)
{
    if (!json_is_array(level.boundaries))
        return REJECT_NESTING(error);
    if (depth == 0)
        return add_surface(geometry, level, error);
    for (size_t i = 0; i < json_array_size(level.boundaries); i++) {
        struct cityjson_nested_arrays inner = {
            get_nested_value(level.boundaries, i), get_nested_value(level.semantics, i),
            get_nested_value(level.material, i), get_nested_value(level.texture, i)};
        if (!add_nested_surfaces(geometry, inner, depth - 1, error))
            return false;
    }
    return true;
}

/* Returns the values of the `preferred` theme, or else of the first theme. */
static const json_t *get_theme_values(json_t *themes, const json_t *preferred)
{
    const json_t *theme =
        json_is_string(preferred) ? json_object_get(themes, json_string_value(preferred)) : NULL;
    if (!theme)
        theme = json_object_iter_value(json_object_iter(themes));
    const json_t *values = json_object_get(theme, "values");
    return values ? values : json_object_get(theme, "value");
}

bool cityjson_add_surfaces(struct cityjson_context *city, struct surface_list *surfaces,
                           const json_t *geometry, const char *object_type,
                           const struct cityjson_arrays *lists, struct error *error)
{
    const json_t *semantics = json_object_get(geometry, "semantics");
    struct cityjson_nested_arrays root = {
        json_object_get(geometry, "boundaries"),
        json_object_get(semantics, "values"),
        get_theme_values(json_object_get(geometry, "material"), lists->material_theme),
        get_theme_values(json_object_get(geometry, "texture"), lists->texture_theme),
    };
    int depth = cityjson_get_surface_depth(json_string_value(json_object_get(geometry, "type")));
    struct cityjson_geometry context = {&city->material_table, surfaces, object_type,
                                        json_object_get(semantics, "surfaces"), lists};
    return depth <= 0 || add_nested_surfaces(&context, root, depth, error);
}
