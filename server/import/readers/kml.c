#include "server/import/readers/kml.h"

#include "common/base/dvec3.h"
#include "server/import/readers/crs.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/number_parser.h"
#include "server/import/readers/xml_parser.h"

#define CONVERSION_ADVICE "convert polygons with `ogr2ogr out.geojson in.kml`"

enum { LONGITUDE, LATITUDE, ALTITUDE, HEADING, TILT, ROLL, SCALE_X, SCALE_Y, SCALE_Z, VALUE_COUNT };
static const char *const VALUE_NAMES[VALUE_COUNT] = {"longitude", "latitude", "altitude", "heading", "tilt",
                                                     "roll",      "x",        "y",        "z"};

struct kml_parser {
    struct model_file *file;
    GHashTable *models; /* struct model_file, by path */
    GString *placemark_name;
    size_t placemark_depth;
    size_t hidden_depth; /* of the open feature whose visibility is 0, or 0 */
    bool is_in_model, has_hidden_model;
    /* The current <Model>. */
    GString *href;
    double values[VALUE_COUNT];
    bool is_clamped, is_absolute;
};

static bool on_start(void *context, const char *name, const char **attributes G_GNUC_UNUSED, size_t depth,
                     struct error *error G_GNUC_UNUSED)
{
    struct kml_parser *parser = context;
    if (g_str_equal(name, "Placemark")) {
        parser->placemark_depth = depth;
        g_string_truncate(parser->placemark_name, 0);
    } else if (g_str_equal(name, "Model")) {
        memcpy(parser->values, (double[VALUE_COUNT]){[SCALE_X] = 1, 1, 1}, sizeof parser->values);
        g_string_truncate(parser->href, 0);
        parser->is_in_model = parser->is_clamped = true;
        parser->is_absolute = false;
    }
    return true;
}

/* KML's angles are clockwise. */
static struct affine compute_rotation(int axis, double degrees)
{
    double quaternion[4] = {[3] = cos(RADIANS(degrees) / 2)};
    quaternion[axis] = -sin(RADIANS(degrees) / 2);
    return affine_from_trs((double[]){0, 0, 0}, quaternion, (double[]){1, 1, 1});
}

/* Returns the transform from the model in world axes to longitude, latitude and altitude. */
static struct affine compute_placement(const double values[VALUE_COUNT])
{
    double lengths[2];
    crs_compute_degree_lengths(values[LATITUDE], lengths);
    const struct affine steps[] = {
        affine_from_scale(values[SCALE_X], values[SCALE_Y], values[SCALE_Z]),
        compute_rotation(1, values[ROLL]),
        compute_rotation(0, values[TILT]),
        compute_rotation(2, values[HEADING]),
        affine_from_scale(1 / lengths[0], 1 / lengths[1], 1),
        affine_from_translation(&values[LONGITUDE]),
    };
    struct affine transform = Z_UP_FROM_Y_UP;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        transform = affine_compose(steps[i], transform);
    return transform;
}

static const struct model_file *get_or_read_model(struct kml_parser *parser, struct error *error)
{
    struct import_context *import = parser->file->import;
    g_autofree char *path = file_resolver_resolve_uri(import, parser->file->path, parser->href->str);
    struct model_file *model = g_hash_table_lookup(parser->models, path);
    if (model)
        return model;
    if (model_detect_format(path) != FORMAT_COLLADA && model_detect_format(path) != FORMAT_GLTF) {
        error_set(error, ERROR_MODEL, "a Model must link to COLLADA or glTF");
        return NULL;
    }
    /* The anchor marks the model as independent of the scene's CRS. */
    struct layer_options options = {parser->file->options->name, .anchor = ANCHOR_ORIGIN};
    model = model_file_read(import, path, NULL, &options, error);
    if (model)
        g_hash_table_insert(parser->models, g_steal_pointer(&path), model);
    return model;
}

/* A placemark is one object. */
static bool add_model(struct kml_parser *parser, struct error *error)
{
    struct model_file *file = parser->file;
    const struct model_file *model = get_or_read_model(parser, error);
    if (!model)
        return FAIL_WITH_PREFIX(error, "%s", parser->href->str);
    if (parser->is_clamped)
        parser->values[ALTITUDE] = 0;
    size_t first_instance = file->instances->len;
    if (first_instance == 0) {
        memcpy(file->frame.origin, &parser->values[LONGITUDE], sizeof(double[2]));
        file->frame.height_base = parser->is_absolute ? BASE_DATUM : BASE_UNDER_ORIGIN;
    } else if (file->frame.height_base != BASE_DATUM || !parser->is_absolute) {
        file->frame.height_base = BASE_UNDER_OBJECT;
    }
    if (!model_file_add_instances(file, model, compute_placement(parser->values), error))
        return false;
    uint32_t object = model_add_object(
        file->import->model, parser->placemark_name->len ? parser->placemark_name->str : parser->href->str,
        OBJECT_BUILDING, NULL);
    for (size_t i = first_instance; i < file->instances->len; i++) {
        import_get_instance(file, i)->object = object;
        import_get_instance(file, i)->has_absolute_height =
            parser->is_absolute && file->options->heights != HEIGHTS_ABOVE_GROUND;
    }
    return true;
}

static bool on_end(void *context, const char *name, char *text, size_t length, size_t depth,
                   struct error *error)
{
    struct kml_parser *parser = context;
    if (g_str_equal(name, "name") && depth == parser->placemark_depth + 1)
        g_string_assign(parser->placemark_name, text);
    if (depth == parser->hidden_depth)
        parser->hidden_depth = 0;
    if (!parser->hidden_depth && g_str_equal(name, "visibility") &&
        (g_str_equal(text, "0") || g_str_equal(text, "false")))
        parser->hidden_depth = depth - 1;
    if (!parser->hidden_depth && g_str_equal(name, "Polygon"))
        model_add_warning(parser->file->import->model, "KML polygons are not drawn; " CONVERSION_ADVICE);
    if (!parser->is_in_model)
        return true;
    if (g_str_equal(name, "Model")) {
        parser->is_in_model = false;
        parser->has_hidden_model |= parser->hidden_depth > 0;
        if (!parser->hidden_depth)
            return add_model(parser, error);
        model_add_warning(parser->file->import->model, "hidden placemark not drawn: %s",
                          parser->placemark_name->str);
    }
    if (g_str_equal(name, "href"))
        g_string_assign(parser->href, text);
    if (g_str_equal(name, "altitudeMode")) {
        parser->is_clamped = g_str_has_prefix(text, "clamp");
        parser->is_absolute = g_str_equal(text, "absolute");
    }
    for (int i = 0; i < VALUE_COUNT; i++)
        if (g_str_equal(name, VALUE_NAMES[i]) && length > 0 &&
            (number_parse_decimal(text, text + length, &parser->values[i]) != text + length ||
             !(fabs(parser->values[i]) <= MAX_COORDINATE)))
            return REJECT_MODEL(error, "%s must be a number, not \"%.30s\"", name, text);
    return true;
}

bool kml_read_file(struct model_file *file, struct error *error)
{
    file->frame.up = UP_Z;
    file->frame.crs = "EPSG:4326";
    g_autoptr(GHashTable) models =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)model_file_free);
    g_autoptr(GString) placemark_name = g_string_new(NULL);
    g_autoptr(GString) href = g_string_new(NULL);
    struct kml_parser parser = {file, models, placemark_name, .href = href};
    if (!xml_parse_document(file->bytes, &(struct xml_handlers){on_start, on_end}, &parser, error))
        return false;
    return file->instances->len > 0 ||
           REJECT_MODEL(error, NO_TRIANGLES_MESSAGE ": %s",
                        parser.has_hidden_model ? "every Model of the KML has a visibility of 0"
                                                : "the KML has no Model; " CONVERSION_ADVICE);
}

bool kml_has_model(GBytes *bytes)
{
    g_autoptr(GMatchInfo) match = text_find_match(bytes, "<(\\w+:)?Model[\\s>]");
    return match != NULL;
}

GHashTable *kml_list_linked_names(GBytes *bytes)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMatchInfo) match = text_find_match(bytes, "<(?:\\w+:)?href>\\s*+(?:<!\\[CDATA\\[)?([^<\\]]*)");
    for (; match && g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *href = g_match_info_fetch(match, 1);
        g_autofree char *name = g_path_get_basename(g_strdelimit(g_strstrip(href), "\\", '/'));
        g_autofree char *unescaped = g_uri_unescape_string(name, NULL);
        g_hash_table_add(names, g_ascii_strdown(unescaped ? unescaped : name, -1));
    }
    return names;
}
