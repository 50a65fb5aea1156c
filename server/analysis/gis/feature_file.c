#include "server/analysis/gis/feature_file.h"

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include "server/analysis/gis/csv_table.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WKT_START "(?:SRID=([0-9]{1,6});\\s*)?((?:MULTI)?(?:POLYGON|POINT|LINESTRING))\\s*(?:Z\\s*)?\\("

static const char *const X_NAMES[] = {"easting", "x", "east", "e", "longitude", "lon", "lng", "long", NULL};
static const char *const Y_NAMES[] = {"northing", "y", "north", "n", "latitude", "lat", NULL};
static const char *const WKT_NAMES[] = {"wkt", "geometry", "geom", "thegeom", "wktgeom", NULL};
const char *const feature_height_names[] = {"z", "height", "h", "elevation", "altitude", "level", NULL};

struct file_parser {
    struct feature_file *file;
    size_t max_count;
    GStrv columns; /* of a CSV file, normalized */
};

/* "Height (m)" becomes "height". */
static char *normalize_key(const char *key)
{
    GString *result = g_string_new(NULL);
    size_t length = strcspn(key, "([");
    length -= length > 2 && g_ascii_strncasecmp(key + length - 2, "_m", 2) == 0 ? 2 : 0;
    for (size_t i = 0; i < length; i++)
        if (g_ascii_isalnum(key[i]))
            g_string_append_c(result, g_ascii_tolower(key[i]));
    return g_string_free(result, FALSE);
}

json_t *feature_find_property(json_t *feature, const char *const *names)
{
    for (; *names; names++) {
        json_t *value = json_object_get(json_object_get(feature, "properties"), *names);
        if (json_is_number(value) || json_string_length(value) > 0)
            return value;
    }
    return NULL;
}

bool feature_read_number(json_t *value, double *number)
{
    *number = json_number_value(value);
    if (!json_is_string(value))
        return json_is_number(value);
    g_autofree char *text = g_strdup(json_string_value(value));
    for (const char *const *unit = (const char *const[]){"°", "m", NULL}; *unit; unit++)
        if (g_str_has_suffix(text, *unit))
            text[strlen(text) - strlen(*unit)] = '\0';
    return csv_parse_number(text, number);
}

/* Takes ownership of `label` and `properties`. Returns the borrowed feature, or NULL. */
static json_t *add_feature(struct file_parser *parser, json_t *label, json_t *properties, struct error *error)
{
    json_t *feature = json_pack("{so so}", "label", label, "properties", properties);
    json_array_append_new(parser->file->features, feature);
    if (json_array_size(parser->file->features) <= parser->max_count)
        return feature;
    error_set(error, ERROR_LIMIT, "%s: the limit is %zu features", json_string_value(label),
              parser->max_count);
    return NULL;
}

static const char *get_label(json_t *feature)
{
    return json_string_value(json_object_get(feature, "label"));
}

static json_t *convert_coordinates(GEOSContextHandle_t geos, const GEOSGeometry *geometry)
{
    int type = GEOSGeomTypeId_r(geos, geometry);
    json_t *array = json_array();
    if (type == GEOS_POLYGON) {
        json_array_append_new(array, convert_coordinates(geos, GEOSGetExteriorRing_r(geos, geometry)));
        for (int i = 0; i < GEOSGetNumInteriorRings_r(geos, geometry); i++)
            json_array_append_new(array,
                                  convert_coordinates(geos, GEOSGetInteriorRingN_r(geos, geometry, i)));
    } else if (type > GEOS_POLYGON) {
        for (int i = 0; i < GEOSGetNumGeometries_r(geos, geometry); i++)
            json_array_append_new(array, convert_coordinates(geos, GEOSGetGeometryN_r(geos, geometry, i)));
    } else {
        const GEOSCoordSequence *sequence = GEOSGeom_getCoordSeq_r(geos, geometry);
        unsigned count = 0;
        GEOSCoordSeq_getSize_r(geos, sequence, &count);
        for (unsigned i = 0; i < count; i++) {
            double point[3];
            GEOSCoordSeq_getXYZ_r(geos, sequence, i, &point[0], &point[1], &point[2]);
            json_t *position = type == GEOS_POINT ? array : json_array();
            for (int axis = 0; axis < 3; axis++) /* an absent height is NaN, which json_real rejects */
                json_array_append_new(position, json_real(point[axis]));
            if (position != array)
                json_array_append_new(array, position);
        }
    }
    return array;
}

static void on_geos_error(const char *message, void *error)
{
    error_set(error, ERROR_PARAMS, "%s", message);
}

/* Only simple and multiple geometries match WKT_START, so GEOS never recurses on a nested collection. */
static bool read_wkt_geometry(struct file_parser *parser, json_t *feature, const char *text,
                              struct error *error)
{
    g_autoptr(GRegex) pattern = g_regex_new("^" WKT_START, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return error_set(error, ERROR_PARAMS, "%s: \"%.40s\" is not a WKT polygon or point",
                         get_label(feature), text);
    g_autofree char *code = g_match_info_fetch(match, 1);
    if (*code)
        parser->file->epsg_code = (int)g_ascii_strtoll(code, NULL, 10);
    int start;
    g_match_info_fetch_pos(match, 2, &start, NULL);

    GEOSContextHandle_t geos = GEOS_init_r();
    GEOSContext_setErrorMessageHandler_r(geos, on_geos_error, error);
    GEOSWKTReader *reader = GEOSWKTReader_create_r(geos);
    GEOSGeometry *geometry = GEOSWKTReader_read_r(geos, reader, text + start);
    bool is_valid = geometry;
    if (geometry) {
        char *type = GEOSGeomType_r(geos, geometry);
        json_object_set_new(
            feature, "geometry",
            json_pack("{ss so}", "type", type, "coordinates", convert_coordinates(geos, geometry)));
        GEOSFree_r(geos, type);
        GEOSGeom_destroy_r(geos, geometry);
    }
    GEOSWKTReader_destroy_r(geos, reader);
    GEOS_finish_r(geos);
    return is_valid ||
           error_set(error, ERROR_PARAMS, "%s: invalid WKT: %s", get_label(feature), error->message);
}

/* A geometry may span lines, and ends where its parentheses balance. */
static bool parse_wkt(struct file_parser *parser, const char *text, struct error *error)
{
    size_t line = 1;
    for (;;) {
        for (; g_ascii_isspace(*text) || *text == ';' || *text == ','; text++)
            line += *text == '\n';
        if (!*text)
            return true;
        json_t *feature = add_feature(parser, json_sprintf("line %zu", line), json_object(), error);
        const char *start = text;
        for (int depth = 0; *text;) {
            line += *text == '\n';
            depth += *text == '(';
            if (*text++ == ')' && --depth <= 0)
                break;
        }
        g_autofree char *geometry = g_strndup(start, text - start);
        if (!feature || !read_wkt_geometry(parser, feature, geometry, error))
            return false;
    }
}

static bool has_column(const struct csv_row *row, const char *const *names)
{
    bool has_match = false;
    for (size_t i = 0; !has_match && i < row->field_count; i++) {
        g_autofree char *key = normalize_key(row->fields[i]);
        has_match = g_strv_contains(names, key);
    }
    return has_match;
}

static bool is_csv_header(const struct csv_row *row)
{
    return has_column(row, WKT_NAMES) || (has_column(row, X_NAMES) && has_column(row, Y_NAMES));
}

static bool read_csv_header(struct file_parser *parser, const struct csv_row *row, struct error *error)
{
    parser->columns = g_new0(char *, row->field_count + 1);
    for (size_t i = 0; i < row->field_count; i++) {
        char *key = normalize_key(row->fields[i]);
        bool is_repeated = *key && g_strv_contains((const char *const *)parser->columns, key);
        parser->columns[i] = key;
        if (is_repeated)
            return error_set(error, ERROR_PARAMS, "line %zu: the column \"%.60s\" appears twice", row->line,
                             row->fields[i]);
        if (g_regex_match_simple("[(\\[_ ](ft|feet|mm|cm)[)\\]]?$", row->fields[i], G_REGEX_CASELESS, 0) &&
            (key[0] == 'h' || key[0] == 'z' || g_str_has_prefix(key, "elevation")))
            return error_set(error, ERROR_PARAMS, "line %zu: the column \"%.60s\" must be in metres",
                             row->line, row->fields[i]);
    }
    return true;
}

static bool read_csv_point(json_t *feature, struct error *error)
{
    const char *const *names[] = {X_NAMES, Y_NAMES};
    double point[2];
    for (int axis = 0; axis < 2; axis++) {
        json_t *value = feature_find_property(feature, names[axis]);
        if (!feature_read_number(value, &point[axis]))
            return error_set(error, ERROR_PARAMS, "%s: the %s must be a number, not \"%.40s\"",
                             get_label(feature), names[axis][0], value ? json_string_value(value) : "");
    }
    json_object_set_new(feature, "geometry",
                        json_pack("{ss s[ff]}", "type", "Point", "coordinates", point[0], point[1]));
    return true;
}

static bool read_csv_row(void *context, const struct csv_row *row, struct error *error)
{
    struct file_parser *parser = context;
    if (!parser->columns)
        return read_csv_header(parser, row, error);
    size_t column_count = g_strv_length(parser->columns);
    for (size_t i = column_count; i < row->field_count; i++)
        if (*row->fields[i])
            return error_set(
                error, ERROR_PARAMS,
                "line %zu has more fields than the header's %zu; quote a value that contains the separator",
                row->line, column_count);
    json_t *properties = json_object();
    for (size_t i = 0; i < column_count; i++)
        json_object_set_new(properties, parser->columns[i], json_string(csv_row_get_field(row, (int)i)));
    json_t *feature = add_feature(parser, json_sprintf("line %zu", row->line), properties, error);
    const char *wkt = json_string_value(feature_find_property(feature, WKT_NAMES));
    return feature && (wkt ? read_wkt_geometry(parser, feature, wkt, error) : read_csv_point(feature, error));
}

static bool parse_csv(struct file_parser *parser, const char *text, struct error *error)
{
    struct csv_reader reader = {.is_header = is_csv_header,
                                .header_description =
                                    "a header with the columns easting and northing, longitude and "
                                    "latitude, or WKT; nor is the file GeoJSON or WKT",
                                .read_row = read_csv_row,
                                .context = parser};
    bool parsed = csv_read_table(&reader, text, error);
    g_strfreev(parser->columns);
    return parsed;
}

static bool read_geojson_feature(struct file_parser *parser, json_t *input, struct error *error)
{
    json_t *properties = json_pack("{sO*}", "id", json_object_get(input, "id")), *value;
    const char *name;
    json_object_foreach(json_object_get(input, "properties"), name, value)
    {
        g_autofree char *key = normalize_key(name);
        json_object_set(properties, key, value);
    }
    json_t *feature = add_feature(
        parser, json_sprintf("feature %zu", json_array_size(parser->file->features) + 1), properties, error);
    json_t *geometry = json_object_get(input, "coordinates") ? input : json_object_get(input, "geometry");
    json_object_set(feature, "geometry", geometry);
    return feature;
}

/* The `crs` member is from the 2008 specification, and GIS programs still write it. */
static int read_geojson_crs(json_t *root)
{
    const char *name = NULL;
    json_unpack(root, "{s{s{ss}}}", "crs", "properties", "name", &name);
    if (!name || !strstr(name, "EPSG"))
        return 0;
    const char *digits = name + strlen(name);
    while (g_ascii_isdigit(digits[-1]))
        digits--;
    return (int)MIN(g_ascii_strtoll(digits, NULL, 10), G_MAXINT);
}

static bool parse_geojson(struct file_parser *parser, const char *text, struct error *error)
{
    json_error_t json_error;
    json_auto_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &json_error);
    if (!root)
        return error_set(error, ERROR_PARAMS, "line %d: invalid JSON: %s", json_error.line, json_error.text);
    parser->file->epsg_code = read_geojson_crs(root);
    json_t *features = json_object_get(root, "features");
    for (size_t i = 0; i < json_array_size(features); i++)
        if (!read_geojson_feature(parser, json_array_get(features, i), error))
            return false;
    return features || read_geojson_feature(parser, root, error);
}

static bool check_utf8(const char *text, size_t size, struct error *error)
{
    const char *end;
    if (g_utf8_validate_len(text, size, &end))
        return true;
    size_t line = 1;
    for (; text < end; text++)
        line += *text == '\n';
    return error_set(error, ERROR_PARAMS, "line %zu is not UTF-8 text; save the file as UTF-8", line);
}

bool feature_file_parse(struct feature_file *file, const char *text, size_t size, size_t max_count,
                        struct error *error)
{
    if (!check_utf8(text, size, error))
        return false;
    g_autofree char *copy = g_strndup(text, size);
    text = copy + (g_str_has_prefix(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    *file = (struct feature_file){.features = json_array()};
    struct file_parser parser = {.file = file, .max_count = max_count};
    bool parsed = text[strspn(text, " \t\r\n")] == '{' ? parse_geojson(&parser, text, error)
                  : g_regex_match_simple("^\\s*" WKT_START, text, G_REGEX_CASELESS | G_REGEX_RAW, 0)
                      ? parse_wkt(&parser, text, error)
                      : parse_csv(&parser, text, error);
    if (parsed && json_array_size(file->features) == 0)
        parsed = error_set(error, ERROR_PARAMS, "the file has no features");
    if (!parsed)
        json_decref(g_steal_pointer(&file->features));
    return parsed;
}
