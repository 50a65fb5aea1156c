/* Parses the document and its features: version, transform, CRS, and the arrays that geometries index. */
#include "server/import/readers/cityjson.h"

#include <math.h>

enum { TYPE, VERSION, TRANSFORM, METADATA, TEMPLATES, APPEARANCE, VERTICES, OBJECTS, MEMBER_COUNT };
static const char *const MEMBERS[] = {
    "type",       "version",  "transform",   "metadata", "geometry-templates",
    "appearance", "vertices", "CityObjects", NULL};

static bool read_rows(struct json_slice text, const char *name, size_t width, GArray **rows,
                      struct error *error)
{
    *rows = g_array_new(FALSE, FALSE, (guint)(width * sizeof(double)));
    struct json_scanner items = json_scan_array(text);
    while (json_scanner_advance(&items)) {
        double row[3];
        if (!json_slice_parse_numbers(items.value, width, row))
            return REJECT_MODEL(error, "item %u of \"%s\" must be an array of %zu numbers", (*rows)->len,
                                name, width);
        if ((*rows)->len >= MAX_GEOMETRY_COUNT)
            return error_set(error, ERROR_LIMIT, "\"%s\" has more than %u items", name, MAX_GEOMETRY_COUNT);
        g_array_append_vals(*rows, row, 1);
    }
    return !items.malformed || REJECT_MODEL(error, "\"%s\" is not a valid JSON array", name);
}

static bool transform_vertices(GArray *vertices, const double scale[3], const double translation[3],
                               struct error *error)
{
    for (size_t i = 0; i < 3 * (size_t)vertices->len; i++) {
        double *value = &g_array_index(vertices, double, i);
        *value = *value * scale[i % 3] + translation[i % 3];
        if (i % 3 < 2 && !(fabs(*value) <= MAX_COORDINATE))
            return REJECT_MODEL(error, "vertex %zu: coordinate %g exceeds the limit of %g", i / 3, *value,
                                MAX_COORDINATE);
    }
    return true;
}

static bool read_appearance(struct json_slice text, struct cityjson_arrays *lists, struct error *error)
{
    static const char *const KEYS[] = {
        "materials", "textures", "default-theme-material", "default-theme-texture", "vertices-texture", NULL};
    json_t **values[] = {&lists->materials, &lists->textures, &lists->material_theme, &lists->texture_theme};
    struct json_slice members[5];
    if (!json_slice_get_members(text, KEYS, members))
        return REJECT_MODEL(error, "\"appearance\" is not a valid JSON object");
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        *values[i] = json_slice_parse(members[i], error);
        if (!*values[i])
            return FAIL_WITH_PREFIX(error, "%s", KEYS[i]);
    }
    return read_rows(members[4], KEYS[4], 2, &lists->uvs, error);
}

static void clear_arrays(struct cityjson_arrays *lists)
{
    g_clear_pointer(&lists->vertices, g_array_unref);
    g_clear_pointer(&lists->uvs, g_array_unref);
    json_decref(lists->materials);
    json_decref(lists->textures);
    json_decref(lists->material_theme);
    json_decref(lists->texture_theme);
}

static bool read_templates(struct cityjson_context *city, const struct json_slice *document,
                           struct error *error)
{
    struct json_slice members[2];
    if (document[TEMPLATES].length == 0)
        return true;
    if (!json_slice_get_members(document[TEMPLATES],
                                (const char *[]){"templates", "vertices-templates", NULL}, members))
        return REJECT_MODEL(error, "not a valid JSON object");
    city->templates = json_slice_parse(members[0], error);
    struct cityjson_arrays *lists = &city->template_lists;
    return city->templates && read_rows(members[1], "vertices-templates", 3, &lists->vertices, error) &&
           transform_vertices(lists->vertices, (double[]){1, 1, 1}, (double[]){0, 0, 0}, error) &&
           read_appearance(document[APPEARANCE], lists, error);
}

static bool read_version(struct model_file *file, struct json_slice text, struct error *error)
{
    g_autoptr(json_t) value = json_slice_parse(text, error);
    const char *version = json_string_value(value);
    if (!version || !(g_str_has_prefix(version, "1.") || g_str_has_prefix(version, "2.")))
        return REJECT_MODEL(
            error, "\"version\" must be a string from \"1.0\" to \"2.0\"; cjio can upgrade older files");
    import_set_format_name(file, "CityJSON %c.%d", version[0], MAX(g_ascii_digit_value(version[2]), 0));
    return true;
}

static bool read_transform(struct cityjson_context *city, struct json_slice text, struct error *error)
{
    struct json_slice members[2];
    return text.length == 0 ||
           (json_slice_get_members(text, (const char *[]){"scale", "translate", NULL}, members) &&
            json_slice_parse_numbers(members[0], 3, city->scale) &&
            json_slice_parse_numbers(members[1], 3, city->translation)) ||
           REJECT_MODEL(error, "\"transform\" requires a \"scale\" and a \"translate\" of 3 numbers each");
}

static bool read_crs(struct file_frame *frame, struct json_slice metadata, struct error *error)
{
    struct json_slice text;
    if (!json_slice_get_members(metadata, (const char *[]){"referenceSystem", NULL}, &text))
        return REJECT_MODEL(error, "\"metadata\" is not a valid JSON object");
    g_autoptr(json_t) name = json_slice_parse(text, error);
    if (!json_is_string(name) && !json_is_null(name))
        return REJECT_MODEL(error, "\"referenceSystem\" must be a string");
    if (json_string_length(name) > 0)
        frame->crs = g_intern_string(json_string_value(name));
    return true;
}

static bool read_header(struct cityjson_context *city, const struct json_slice *document, struct error *error)
{
    struct model_file *file = city->material_table.file;
    if (json_slice_equals_string(document[TYPE], "CityJSONFeature"))
        return REJECT_MODEL(
            error, "the first line must be the \"CityJSON\" header object, not a \"CityJSONFeature\"");
    if (!json_slice_equals_string(document[TYPE], "CityJSON"))
        return REJECT_MODEL(error, "not CityJSON: \"type\" is not \"CityJSON\" (a scene file's name must end "
                                   "in .scene.json)");
    return read_version(file, document[VERSION], error) && read_transform(city, document[TRANSFORM], error) &&
           read_crs(&file->frame, document[METADATA], error) &&
           (read_templates(city, document, error) || FAIL_WITH_PREFIX(error, "geometry-templates"));
}

static bool read_top_level_object(struct cityjson_context *city, struct json_slice text, bool is_first,
                                  struct error *error)
{
    struct json_slice members[MEMBER_COUNT];
    if (!json_slice_get_members(text, MEMBERS, members))
        return REJECT_MODEL(error, "not a valid JSON object in UTF-8");
    if (is_first ? !read_header(city, members, error)
                 : !json_slice_equals_string(members[TYPE], "CityJSONFeature") &&
                       !REJECT_MODEL(error, "only \"CityJSONFeature\" objects may follow the first"))
        return false;
    struct cityjson_arrays lists = {0};
    bool ok = read_rows(members[VERTICES], "vertices", 3, &lists.vertices, error) &&
              transform_vertices(lists.vertices, city->scale, city->translation, error) &&
              read_appearance(members[APPEARANCE], &lists, error) &&
              cityjson_add_objects(city, members[OBJECTS], &lists, error);
    clear_arrays(&lists);
    return ok;
}

static bool read_top_level_objects(struct cityjson_context *city, struct error *error)
{
    size_t length;
    const char *text = text_skip_bom(city->material_table.file->bytes, &length);
    struct json_scanner values = json_scan_text(text, length);
    for (bool is_first = true; json_scanner_advance(&values); is_first = false)
        if (!read_top_level_object(city, values.value, is_first, error))
            return !is_first &&
                   FAIL_WITH_PREFIX(error, "line %zu", text_get_line_number(text, values.value.text));
    return !values.malformed || REJECT_MODEL(error, "line %zu: truncated, or not valid JSON in UTF-8",
                                             text_get_line_number(text, values.cursor));
}

bool cityjson_read_file(struct model_file *file, struct error *error)
{
    file->frame.up = UP_Z;
    file->frame.unit_assumed = true;
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_MAP, 0);
    g_autoptr(GHashTable) built_templates =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct cityjson_context city = {
        .builder = builder, .scale = {1, 1, 1}, .built_templates = built_templates};
    city_material_table_init(&city.material_table, file);
    surface_list_init(&city.surfaces);
    bool ok = read_top_level_objects(&city, error);
    surface_builder_finish(builder, file->instances);
    surface_list_destroy(&city.surfaces);
    clear_arrays(&city.template_lists);
    json_decref(city.templates);
    city_material_table_destroy(&city.material_table);
    return ok;
}
