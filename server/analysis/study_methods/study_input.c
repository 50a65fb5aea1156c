/* The method study.parse: converts a GIS or CSV file to the areas or windows of a study document. */
#include <math.h>

#include "common/base/limits.h"
#include "server/analysis/area_grid.h"
#include "server/analysis/gis/feature_file.h"
#include "server/analysis/gis/map_projection.h"
#include "server/analysis/study_methods/study_methods.h"

#define WGS84 4326
#define MAX_SITE_OFFSET_DEGREES 0.5

static const char *const NAME_NAMES[] = {"name",   "naam",     "nom", "title", "label",
                                         "window", "windowid", "ref", "id",    NULL};
static const char *const AZIMUTH_NAMES[] = {"azimuth", "facing", "orientation", "bearing", "direction", NULL};
static const char *const COMPASS_POINTS[] = {"N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE",
                                             "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"};

enum input_kind { INPUT_AREAS, INPUT_WINDOWS };

struct study_parse_params {
    enum input_kind kind;
    json_t *view, *text;
};

static json_t *create_text_schema(void)
{
    return json_pack("{ss}", "type", "string");
}

const struct field_descriptor study_parse_params[] = {
    {DESCRIBE_FIELD(struct study_parse_params, kind, FIELD_CHOICE), .required = true,
     .choices = (const char *const[]){"areas", "windows", NULL}, .help = "What the file holds"},
    {DESCRIBE_JSON(struct study_parse_params, view), .create_schema = view_create_schema,
     .help = "A patch over the defaults, whose scene gives the reference system"},
    {DESCRIBE_JSON(struct study_parse_params, text), .create_schema = create_text_schema,
     .help = "The GeoJSON, WKT or CSV, unless it is the request's payload"},
    {0},
};

struct input_converter {
    const struct site_model *model;
    struct error *error;
    int epsg_code;
    bool is_configured;
    struct map_projection *projection; /* or NULL if the coordinates are the scene's */
    double meters_per_unit;
};

static bool is_near_site(const struct site *site, double longitude, double latitude)
{
    return fabs(longitude - site->longitude) < MAX_SITE_OFFSET_DEGREES &&
           fabs(latitude - site->latitude) < MAX_SITE_OFFSET_DEGREES;
}

/* Decides from the file's first point what its coordinates are, unless it declares that. */
static bool configure_converter(struct input_converter *converter, const double point[2])
{
    const struct site_model *model = converter->model;
    const char *definition = model->rays->source->metadata->crs;
    const struct site *site = &model->resolved.site;
    bool is_near = site_model_is_near(model, point[0], -point[1]);
    /* A model in local coordinates can contain the numbers of its own longitude and latitude. */
    bool is_degrees = fabs(point[0]) <= 180 && fabs(point[1]) <= 90 &&
                      (!is_near || (is_near_site(site, point[0], point[1]) && fmod(1000 * point[1], 1) != 0));
    if (is_degrees && is_near_site(site, point[1], point[0]) && !is_near_site(site, point[0], point[1]))
        return error_set(converter->error, ERROR_PARAMS,
                         "%.10g, %.10g seems to be latitude, longitude; the longitude must come first",
                         point[0], point[1]);
    converter->is_configured = true;
    converter->meters_per_unit = is_near ? 1 : map_crs_describe(definition).meters_per_unit;
    int code = converter->epsg_code ? converter->epsg_code : is_degrees ? WGS84 : 0;
    if (code && (*definition || !is_near || is_degrees))
        return (converter->projection = map_projection_create(code, definition, converter->error));
    return true;
}

/* Sets `point` to the easting and northing of a GeoJSON position, in millimeter precision. */
static bool convert_position(struct input_converter *converter, json_t *position, double point[2])
{
    if (json_unpack(position, "[FF]", &point[0], &point[1]) != 0)
        return error_set(converter->error, ERROR_PARAMS,
                         "a position must be an array of two or three numbers");
    if (!converter->is_configured && !configure_converter(converter, point))
        return false;
    double input[2] = {point[0], point[1]};
    if (converter->projection)
        map_projection_convert(converter->projection, point);
    for (int axis = 0; axis < 2; axis++)
        point[axis] = round_figure(point[axis] * (converter->projection ? 1 : converter->meters_per_unit), 3);
    g_autofree char *label = converter->projection
                                 ? g_strdup_printf("the position %.10g, %.10g,", input[0], input[1])
                                 : g_strdup("the position");
    return site_model_check_position(converter->model, label, point[0], -point[1], true, converter->error);
}

static bool append_rings(struct input_converter *converter, json_t *inputs, json_t *rings)
{
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        json_t *input = json_array_get(inputs, i), *ring = json_array();
        json_array_append_new(rings, ring);
        for (size_t n = 0; n < MIN(json_array_size(input), LIMIT_POLYGON_CORNERS + 1); n++) {
            double point[2];
            if (!convert_position(converter, json_array_get(input, n), point))
                return false;
            json_array_append_new(ring, json_pack("[ff]", point[0], point[1]));
        }
        size_t last = json_array_size(ring) - 1;
        if (last > 0 && json_equal(json_array_get(ring, 0), json_array_get(ring, last)))
            json_array_remove(ring, last);
    }
    return true;
}

static bool convert_area(struct input_converter *converter, const char *type, json_t *coordinates,
                         json_t *entry)
{
    bool is_multiple = g_ascii_strcasecmp(type, "MultiPolygon") == 0;
    if (!is_multiple && g_ascii_strcasecmp(type, "Polygon") != 0)
        return error_set(converter->error, ERROR_PARAMS,
                         "an area must be a Polygon or a MultiPolygon, not %.40s", type);
    json_t *rings = json_array();
    json_object_set_new(entry, "rings", rings);
    for (size_t i = 0; i < (is_multiple ? json_array_size(coordinates) : 1); i++)
        if (!append_rings(converter, is_multiple ? json_array_get(coordinates, i) : coordinates, rings))
            return false;
    struct ground_polygon polygon;
    bool is_valid = polygon_parse_rings(&polygon, rings, true, converter->error);
    polygon_clear(&polygon);
    return is_valid;
}

static bool read_azimuth(json_t *value, double *azimuth)
{
    for (size_t i = 0; json_is_string(value) && i < G_N_ELEMENTS(COMPASS_POINTS); i++)
        if (g_ascii_strcasecmp(json_string_value(value), COMPASS_POINTS[i]) == 0) {
            *azimuth = 22.5 * (double)i;
            return true;
        }
    return feature_read_number(value, azimuth) && fabs(*azimuth) <= 360;
}

static bool reject_value(struct error *error, const char *expected, json_t *value)
{
    g_autofree char *text = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    return error_set(error, ERROR_PARAMS, "%s, not %.40s", expected, text ? text : "empty");
}

static bool convert_window(struct input_converter *converter, const char *type, json_t *coordinates,
                           json_t *feature, json_t *entry)
{
    if (g_ascii_strcasecmp(type, "MultiPoint") == 0 && json_array_size(coordinates) == 1)
        coordinates = json_array_get(coordinates, 0);
    else if (g_ascii_strcasecmp(type, "Point") != 0)
        return error_set(converter->error, ERROR_PARAMS, "a window must be a Point, not %.40s", type);
    double point[2], height, azimuth;
    if (!convert_position(converter, coordinates, point))
        return false;
    /* GIS programs give a layer without heights a third coordinate of 0. */
    json_t *value = json_array_get(coordinates, 2),
           *property = feature_find_property(feature, feature_height_names);
    value = property && json_number_value(value) == 0 ? property : value;
    if (!feature_read_number(value, &height))
        return reject_value(
            converter->error,
            "the height (a third coordinate, or a field named height or z) must be a number in metres",
            value);
    json_object_set_new(entry, "position", json_pack("[fff]", point[0], point[1], height));
    value = feature_find_property(feature, AZIMUTH_NAMES);
    if (value && !read_azimuth(value, &azimuth))
        return reject_value(converter->error,
                            "the azimuth must be degrees from -360 to 360, or a compass point such as SW",
                            value);
    if (value)
        json_object_set_new(entry, "azimuth", number_to_json(azimuth));
    return true;
}

static json_t *create_name(json_t *feature, enum input_kind kind, size_t index)
{
    json_t *value = feature_find_property(feature, NAME_NAMES);
    if (!json_is_string(value))
        return value ? json_sprintf("%.15g", json_number_value(value))
                     : json_sprintf(kind == INPUT_AREAS ? "Area %zu" : "Window %zu", index + 1);
    g_autofree char *name = g_strdelimit(g_strdup(json_string_value(value)), "\r\n\t", ' ');
    return json_string(name);
}

static bool convert_feature(struct input_converter *converter, json_t *feature, enum input_kind kind,
                            json_t *entry)
{
    const char *type;
    json_t *coordinates;
    if (!field_is_valid_text(json_string_value(json_object_get(entry, "name")), NAME_SIZE))
        return error_set(converter->error, ERROR_PARAMS, "the name must have 1 to %d bytes on one line",
                         NAME_SIZE - 1);
    if (json_unpack(feature, "{s{ss so}}", "geometry", "type", &type, "coordinates", &coordinates) != 0)
        return error_set(converter->error, ERROR_PARAMS, "it has no geometry with a type and coordinates");
    return kind == INPUT_AREAS ? convert_area(converter, type, coordinates, entry)
                               : convert_window(converter, type, coordinates, feature, entry);
}

static json_t *convert_features(struct analysis_task *task, const struct site_model *model,
                                const struct feature_file *file, enum input_kind kind)
{
    struct input_converter converter = {model, &task->error, file->epsg_code, .meters_per_unit = 1};
    json_auto_t *entries = json_array();
    bool converted = true;
    for (size_t i = 0; converted && i < json_array_size(file->features) && !task->canceled; i++) {
        json_t *feature = json_array_get(file->features, i);
        json_t *entry = json_pack("{so}", "name", create_name(feature, kind, i));
        json_array_append_new(entries, entry);
        converted = convert_feature(&converter, feature, kind, entry) ||
                    error_set(&task->error, task->error.code, "%s: %s",
                              json_string_value(json_object_get(feature, "label")), task->error.message);
    }
    map_projection_free(converter.projection);
    return converted ? json_pack("{sO}", kind == INPUT_AREAS ? "areas" : "windows", entries) : NULL;
}

json_t *study_parse_input(struct analysis_request *request)
{
    struct analysis_task *task = &request->task;
    struct study_parse_params params;
    if (!fields_parse_params(study_parse_params, &params, request->params, &task->error))
        return NULL;
    const struct shared_buffer *payload = request->payload;
    if (params.text && !json_is_string(params.text)) {
        error_set(&task->error, ERROR_PARAMS, "text must be a string");
        return NULL;
    }
    const char *text = params.text ? json_string_value(params.text)
                       : payload   ? (const char *)payload->data
                                   : "";
    size_t size = params.text ? json_string_length(params.text) : payload ? payload->size : 0;
    struct feature_file file;
    if (!feature_file_parse(&file, text, size,
                            params.kind == INPUT_AREAS ? LIMIT_STUDY_AREAS : LIMIT_STUDY_WINDOWS,
                            &task->error))
        return NULL;
    struct site_model model;
    json_t *result = site_model_init(&model, task, &request->view)
                         ? convert_features(task, &model, &file, params.kind)
                         : NULL;
    site_model_clear(&model);
    json_decref(file.features);
    return result;
}
