#include "server/import/readers/gdal_feature.h"

#include "server/import/readers/json_getters.h"
#include "server/import/readers/units.h"

#define MAX_STOREY_COUNT 200
#define FOOT 0.3048
#define DBF_FIELD_NAME_BYTES 10
#define NAME_PUNCTUATION " _:-.()"

/* In lower case and without punctuation, best first. */
static const char *const FIELD_NAMES[FIELD_KIND_COUNT][40] = {
    [FIELD_HEIGHT] = {"height",    "buildingheight", "bldgheight",   "bldheight", "measuredheight",
                      "heightm",   "heightft",       "heightroof",   "bldghgt",   "bldght",
                      "hgt",       "hgtmedianm",     "renderheight", "relhmax",   "maxheight",
                      "heightmax", "avgheight",      "meanheight",   "hoehe",     "höhe",
                      "gebhoehe",  "gebaeudehoehe",  "hauteur",      "altura",    "altezza",
                      "hoogte",    "pandhoogte",     "korkeus",      "wysokosc",  "vyska",
                      "高さ",      "高度",           "gebäudehöhe"},
    [FIELD_MIN_HEIGHT] = {"minheight", "renderminheight", "baseheight"},
    [FIELD_GROUND_ELEVATION] = {"altitudeminimalesol", "zminsol", "groundelevation", "groundelev",
                                "groundele", "groundz", "zground", "baseelevation", "baseelev", "hmaaiveld",
                                "b3hmaaiveld"},
    [FIELD_STOREYS] = {"buildinglevels", "levels", "numfloors", "floors", "storeys", "stories", "numstories",
                       "storeysaboveground", "floor", "geschosse", "anzahlderoberirdischengeschosse",
                       "nbetages", "etages", "plantas"},
    [FIELD_MIN_STOREY] = {"buildingminlevel", "minlevel", "minfloor"},
    [FIELD_ROOF_STOREYS] = {"rooflevels"},
};

static const char *get_field_name(OGRFeatureDefnH definition, int index)
{
    return gdal.OGR_Fld_GetNameRef(gdal.OGR_FD_GetFieldDefn(definition, index));
}

/* Returns `name` case-folded and without punctuation. */
static char *normalize_name(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    g_auto(GStrv) words = g_strsplit_set(folded, NAME_PUNCTUATION, -1);
    return g_strjoinv("", words);
}

static bool is_same_name(const char *field_name, const char *name)
{
    g_autofree char *first = normalize_name(field_name);
    g_autofree char *second = normalize_name(name);
    return g_str_equal(first, second);
}

/* Whether a Shapefile's limit has truncated `name` to `field_name`, such as "measuredHe". */
static bool is_truncated_name(const char *field_name, const char *name)
{
    if (strlen(field_name) != DBF_FIELD_NAME_BYTES)
        return false;
    g_autofree char *prefix = normalize_name(field_name);
    g_autofree char *complete = normalize_name(name);
    return strlen(prefix) >= DBF_FIELD_NAME_BYTES - 1 && g_str_has_prefix(complete, prefix);
}

/* New York's heightroof is in feet, whatever the CRS. */
static double get_field_unit(const char *name, const struct layer_options *options, double default_unit)
{
    if (options->height_unit > 0)
        return options->height_unit;
    if (is_same_name(name, "heightroof") || is_same_name(name, "heightft"))
        return FOOT;
    return is_same_name(name, "heightm") || is_same_name(name, "hgtmedianm") ? 1 : default_unit;
}

bool gdal_feature_find_height_fields(struct height_schema *schema, OGRFeatureDefnH definition,
                                     const struct layer_options *options, double default_unit,
                                     struct error *error)
{
    int field_count = gdal.OGR_FD_GetFieldCount(definition);
    for (int i = 0; i < field_count; i++)
        schema->uses_other_tags |=
            !options->height_field && g_str_equal(get_field_name(definition, i), "other_tags");
    for (int kind = 0; kind < FIELD_KIND_COUNT; kind++) {
        const char *const requested[] = {options->height_field, NULL};
        size_t *count = &schema->field_counts[kind];
        *count = 0;
        /* "building_m" is more often the material than the lowest storey, and "altitude_m" is any altitude.
         */
        bool may_be_truncated = kind != FIELD_MIN_STOREY && kind != FIELD_GROUND_ELEVATION;
        for (const char *const *name = kind == FIELD_HEIGHT && *requested ? requested : FIELD_NAMES[kind];
             *name; name++) {
            for (int i = 0; i < field_count && *count < MAX_HEIGHT_FIELDS; i++) {
                if (is_same_name(get_field_name(definition, i), *name) ||
                    (may_be_truncated && is_truncated_name(get_field_name(definition, i), *name))) {
                    schema->fields[kind][*count].index = i;
                    schema->fields[kind][(*count)++].unit =
                        kind < FIELD_STOREYS ? get_field_unit(*name, options, default_unit) : 1;
                }
            }
        }
    }
    if (!options->height_field || schema->field_counts[FIELD_HEIGHT] > 0)
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < field_count; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", get_field_name(definition, i));
    return REJECT_MODEL(error, "\"height_field\" is \"%.50s\", but the fields are %s", options->height_field,
                        names->str);
}

/* Returns 0 for an empty or invalid `text`. */
static double parse_value(struct height_schema *schema, enum height_field_kind kind, const char *text,
                          double unit)
{
    double value = 0;
    if (!*text || (units_parse_length(text, unit, &value) &&
                   value <= (kind < FIELD_STOREYS ? MAX_BUILDING_HEIGHT : MAX_STOREY_COUNT)))
        return value;
    schema->invalid_count++;
    g_strlcpy(schema->invalid_example, text, sizeof schema->invalid_example);
    return 0;
}

/* "other_tags" is in PostgreSQL's hstore syntax: "key"=>"value" pairs, with quotes escaped by backslashes. */
static double read_other_tag(struct height_schema *schema, OGRFeatureH feature, enum height_field_kind kind)
{
    static const char *const KEYS[FIELD_KIND_COUNT] = {
        [FIELD_HEIGHT] = "\"height\"=>\"",
        [FIELD_MIN_HEIGHT] = "\"min_height\"=>\"",
        [FIELD_STOREYS] = "\"building:levels\"=>\"",
        [FIELD_MIN_STOREY] = "\"building:min_level\"=>\"",
        [FIELD_ROOF_STOREYS] = "\"roof:levels\"=>\"",
    };
    const char *tags = gdal_feature_get_text(feature, "other_tags");
    const char *pair = tags ? strstr(tags, KEYS[kind]) : NULL;
    if (!pair)
        return 0;
    g_autoptr(GString) value = g_string_new(NULL);
    const char *cursor = pair + strlen(KEYS[kind]);
    for (; *cursor && *cursor != '"'; cursor++) {
        cursor += *cursor == '\\' && cursor[1];
        g_string_append_c(value, *cursor);
    }
    /* A Shapefile truncates the field to 254 bytes. */
    return *cursor ? fmax(0, parse_value(schema, kind, value->str, 1)) : 0;
}

/* Returns the first positive value among the fields of `kind`, or 0. Zero and negative values mean unknown.
 */
static double read_value(struct height_schema *schema, OGRFeatureH feature, enum height_field_kind kind)
{
    for (size_t i = 0; i < schema->field_counts[kind]; i++) {
        int index = schema->fields[kind][i].index;
        const char *text = gdal.OGR_F_IsFieldSetAndNotNull(feature, index)
                               ? gdal.OGR_F_GetFieldAsString(feature, index)
                               : "";
        double value = parse_value(schema, kind, text, schema->fields[kind][i].unit);
        if (value > 0)
            return value;
    }
    return schema->uses_other_tags ? read_other_tag(schema, feature, kind) : 0;
}

struct building_heights gdal_feature_read_heights(struct height_schema *schema, OGRFeatureH feature)
{
    struct building_heights heights = {read_value(schema, feature, FIELD_MIN_HEIGHT),
                                       read_value(schema, feature, FIELD_HEIGHT), HEIGHT_STATED};
    if (heights.bottom == 0)
        heights.bottom = STOREY_HEIGHT * read_value(schema, feature, FIELD_MIN_STOREY);
    if (heights.top == 0) {
        double storey_count = read_value(schema, feature, FIELD_STOREYS);
        heights.source = storey_count > 0 ? HEIGHT_FROM_STOREYS : HEIGHT_ASSUMED;
        heights.top = storey_count > 0
                          ? STOREY_HEIGHT * (storey_count + read_value(schema, feature, FIELD_ROOF_STOREYS))
                          : fmax(DEFAULT_HEIGHT, heights.bottom + STOREY_HEIGHT);
    }
    if (heights.bottom >= heights.top)
        heights.bottom = 0;
    return heights;
}

double gdal_feature_read_ground_elevation(const struct height_schema *schema, OGRFeatureH feature)
{
    for (size_t i = 0; i < schema->field_counts[FIELD_GROUND_ELEVATION]; i++) {
        int index = schema->fields[FIELD_GROUND_ELEVATION][i].index;
        double elevation;
        if (gdal.OGR_F_IsFieldSetAndNotNull(feature, index) &&
            units_parse_length(gdal.OGR_F_GetFieldAsString(feature, index), 1, &elevation))
            return elevation;
    }
    return NAN;
}

void gdal_feature_count_heights(struct height_schema *schema, struct building_heights heights)
{
    schema->building_count++;
    schema->estimated_count += heights.source == HEIGHT_FROM_STOREYS;
    schema->assumed_count += heights.source == HEIGHT_ASSUMED;
}

void gdal_feature_report_heights(const struct height_schema *schema, struct model_file *file)
{
    struct model *model = file->import->model;
    if (schema->assumed_count > 0)
        model_add_warning(
            model,
            "heights are assumed: %zu of the %zu buildings of %s have no height or storey count, and are "
            "%.0f m tall%s",
            schema->assumed_count, schema->building_count, file->options->name, DEFAULT_HEIGHT,
            schema->field_counts[FIELD_HEIGHT] || schema->uses_other_tags
                ? ""
                : "; name the field with the layer's \"height_field\"");
    if (schema->estimated_count > 0)
        model_add_warning(model,
                          "heights are estimated: %zu of the %zu buildings of %s have only a storey count, "
                          "at %.0f m a storey",
                          schema->estimated_count, schema->building_count, file->options->name,
                          STOREY_HEIGHT);
    if (schema->invalid_count > 0)
        model_add_warning(model,
                          "heights are ignored: %zu values, such as \"%s\", are not a length of up to %d m "
                          "or a storey count",
                          schema->invalid_count, schema->invalid_example, MAX_BUILDING_HEIGHT);
}

const char *gdal_feature_get_text(OGRFeatureH feature, const char *name)
{
    int index = gdal.OGR_F_GetFieldIndex(feature, name);
    return index >= 0 && gdal.OGR_F_IsFieldSetAndNotNull(feature, index)
               ? gdal.OGR_F_GetFieldAsString(feature, index)
               : NULL;
}

bool gdal_feature_has_tag(OGRFeatureH feature, const char *key)
{
    const char *value = gdal_feature_get_text(feature, key);
    return value && g_ascii_strcasecmp(value, "no") != 0;
}

static json_t *read_field(OGRFeatureH feature, int index, OGRFieldType type)
{
    if (type == OFTInteger || type == OFTInteger64)
        return json_integer(gdal.OGR_F_GetFieldAsInteger64(feature, index));
    if (type == OFTReal)
        return json_make_number(gdal.OGR_F_GetFieldAsDouble(feature, index));
    const char *text = type == OFTBinary ? NULL : gdal.OGR_F_GetFieldAsString(feature, index);
    return text ? json_make_valid_string(text, strlen(text)) : NULL;
}

json_t *gdal_feature_read_attributes(OGRFeatureH feature)
{
    json_t *attributes = json_object();
    OGRFeatureDefnH definition = gdal.OGR_F_GetDefnRef(feature);
    for (int i = 0; i < gdal.OGR_FD_GetFieldCount(definition); i++)
        if (gdal.OGR_F_IsFieldSetAndNotNull(feature, i))
            json_object_set_new(
                attributes, get_field_name(definition, i),
                read_field(feature, i, gdal.OGR_Fld_GetType(gdal.OGR_FD_GetFieldDefn(definition, i))));
    return attributes;
}

static void add_ring(OGRGeometryH ring, struct surface_list *list)
{
    surface_list_begin_ring(list);
    double first[3] = {0, 0, 0};
    int count = gdal.OGR_G_GetPointCount(ring);
    for (int i = 0; i < count; i++) {
        double point[3];
        gdal.OGR_G_GetPoint(ring, i, &point[0], &point[1], &point[2]);
        if (i == 0)
            memcpy(first, point, sizeof point);
        if (i + 1 < count || point[0] != first[0] || point[1] != first[1] || point[2] != first[2])
            surface_list_add_point(list, point, NULL);
    }
}

static void collect_geometry(OGRGeometryH geometry, struct surface_list *list, uint32_t material)
{
    OGRwkbGeometryType type = gdal.OGR_GT_Flatten(gdal.OGR_G_GetGeometryType(geometry));
    bool is_polygon = type == wkbPolygon || type == wkbTriangle;
    if (!is_polygon && type != wkbMultiPolygon && type != wkbGeometryCollection &&
        type != wkbPolyhedralSurface && type != wkbTIN)
        return;
    int count = gdal.OGR_G_GetGeometryCount(geometry);
    if (is_polygon && count > 0)
        surface_list_begin_surface(list, material);
    for (int i = 0; i < count; i++) {
        if (is_polygon)
            add_ring(gdal.OGR_G_GetGeometryRef(geometry, i), list);
        else
            collect_geometry(gdal.OGR_G_GetGeometryRef(geometry, i), list, material);
    }
}

void gdal_feature_collect_polygons(OGRFeatureH feature, struct surface_list *list, uint32_t material)
{
    OGRGeometryH geometry = gdal.OGR_F_GetGeometryRef(feature);
    OGRGeometryH linear = geometry && gdal.OGR_G_HasCurveGeometry(geometry, FALSE)
                              ? gdal.OGR_G_GetLinearGeometry(geometry, 0, NULL)
                              : NULL;
    if (geometry)
        collect_geometry(linear ? linear : geometry, list, material);
    if (linear)
        gdal.OGR_G_DestroyGeometry(linear);
}
