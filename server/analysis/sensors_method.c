/* The method sensors.evaluate. */
#include "common/base/dvec3.h"
#include "common/base/limits.h"
#include "common/view/input_hashes.h"
#include "common/view/view_schema.h"
#include "server/analysis/metrics.h"
#include "server/analysis/request.h"
#include "server/analysis/site_model.h"
#include "server/analysis/surface_sensors.h"
#include "server/encode/npy.h"
#include "server/scene/scene_objects.h"

#define SENSOR_NUMBER_COUNT 6
#define JSON_BYTES_PER_NUMBER 80 /* parsed and serialized */
#define DIRECTION_BYTES (16 * MIB)
#define MAX_INTERVAL_RAYS 250000

enum sensor_format { SENSORS_JSON, SENSORS_NPZ };

struct sensors_params {
    json_t *view, *metrics, *sensors, *objects;
    char weather[NAME_SIZE];
    enum sensor_format format;
    double spacing;
    enum surface_choice surfaces;
    bool intervals;
};

static json_t *create_metrics_schema(void)
{
    json_t *names = json_array();
    for (const char *const *name = metric_names; *name; name++)
        json_array_append_new(names, json_string(*name));
    return json_pack("{ss si s{so}}", "type", "array", "minItems", 1, "items", "enum", names);
}

static json_t *create_sensors_schema(void)
{
    return json_pack("{ss s{ss si si s{ss}}}", "type", "array", "items", "type", "array", "minItems",
                     SENSOR_NUMBER_COUNT, "maxItems", SENSOR_NUMBER_COUNT, "items", "type", "number");
}

static json_t *create_ids_schema(void)
{
    return json_pack("{ss s{ss}}", "type", "array", "items", "type", "string");
}

const struct field_descriptor sensors_params[] = {
    {DESCRIBE_JSON(struct sensors_params, view), .create_schema = view_create_schema,
     .help = "A patch over the defaults. Its scene, model, site, period, layers and objects count"},
    {DESCRIBE_JSON(struct sensors_params, metrics), .required = true, .create_schema = create_metrics_schema,
     .help = "The names of the metrics"},
    {DESCRIBE_JSON(struct sensors_params, sensors), .create_schema = create_sensors_schema,
     .help = "Each is [x, y, z, nx, ny, nz]. A large set travels as the payload instead, six float64 each"},
    {DESCRIBE_FIELD(struct sensors_params, weather, FIELD_TEXT),
     .help = "A stored weather file, for apsh and irradiation; by default the view's"},
    {DESCRIBE_FIELD(struct sensors_params, format, FIELD_CHOICE),
     .choices = (const char *const[]){"json", "npz", NULL}, .help = "With npz the arrays are the payload"},
    {DESCRIBE_JSON(struct sensors_params, objects), .create_schema = create_ids_schema,
     .help = "Instead of sensors, the ids of objects to generate them on"},
    {DESCRIBE_FIELD(struct sensors_params, spacing, FIELD_NUMBER), .default_value = 1, .min = 0.01,
     .max = 1000, .unit = "m", .help = "Between generated sensors"},
    {DESCRIBE_FIELD(struct sensors_params, surfaces, FIELD_CHOICE),
     .choices = (const char *const[]){"all", "facades", "roofs", NULL},
     .help = "Where sensors are generated"},
    {DESCRIBE_FIELD(struct sensors_params, intervals, FIELD_BOOL),
     .help = "Also give the times at which each sensor is sunlit"},
    {0},
};

struct sensor_evaluation {
    struct analysis_task *task;
    struct sensors_params params;
    struct site_model model;
    struct metric_inputs inputs;
    bool is_requested[METRIC_COUNT];
    double *values[METRIC_COUNT];
    struct weather *weather;
    struct sensor *parsed_sensors;
    struct object_set objects;
    struct surface_sensors generated;
};

size_t analysis_estimate_sensor_memory(json_t *params, const struct shared_buffer *payload)
{
    bool is_generated = json_is_array(json_object_get(params, "objects"));
    size_t sensor_count = is_generated ? LIMIT_GENERATED_SENSORS
                          : payload    ? payload->size / sizeof(struct sensor)
                                       : json_array_size(json_object_get(params, "sensors"));
    size_t number_count = MIN(json_array_size(json_object_get(params, "metrics")) + 2, METRIC_COUNT) +
                          (is_generated ? SENSOR_NUMBER_COUNT + 2 : 0);
    bool is_npz = g_strcmp0(json_string_value(json_object_get(params, "format")), "npz") == 0;
    return DIRECTION_BYTES +
           sensor_count * number_count * (is_npz ? 2 * sizeof(double) : JSON_BYTES_PER_NUMBER);
}

static bool read_metrics(struct sensor_evaluation *evaluation)
{
    json_t *names = evaluation->params.metrics;
    for (size_t i = 0; i < MAX(json_array_size(names), 1); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        int metric = 0;
        while (metric < METRIC_COUNT && g_strcmp0(name, metric_names[metric]) != 0)
            metric++;
        if (metric == METRIC_COUNT) {
            g_autofree char *valid_names = g_strjoinv(", ", (char **)metric_names);
            return error_set(&evaluation->task->error, ERROR_PARAMS, "metrics[%zu] must be one of %s%s%.60s",
                             i, valid_names, name ? ", not " : "", name ? name : "");
        }
        evaluation->is_requested[metric] = true;
    }
    evaluation->is_requested[METRIC_IRRADIATION_DIRECT] |= evaluation->is_requested[METRIC_IRRADIATION];
    evaluation->is_requested[METRIC_IRRADIATION_DIFFUSE] |= evaluation->is_requested[METRIC_IRRADIATION];
    return true;
}

static const char *get_weather_name(const struct sensor_evaluation *evaluation, const struct view *view)
{
    return *evaluation->params.weather ? evaluation->params.weather : view->weather;
}

static bool read_sky_inputs(struct sensor_evaluation *evaluation, const struct view *view)
{
    struct analysis_task *task = evaluation->task;
    struct direction_key *key = &evaluation->inputs.key;
    *key = view_get_direction_key(view, OUTPUT_SUN_HOURS, task->scene->metadata);
    if ((evaluation->is_requested[METRIC_SUN_HOURS] || evaluation->params.intervals) &&
        !site_model_get_sun_key(key, task, view, evaluation->params.intervals ? "intervals" : "sun_hours"))
        return false;
    const char *name = get_weather_name(evaluation, view);
    for (int metric = METRIC_APSH; metric <= METRIC_IRRADIATION_DIFFUSE; metric++) {
        if (!evaluation->is_requested[metric])
            continue;
        if (!*name)
            return error_set(&task->error, ERROR_PARAMS,
                             "%s needs weather, the name of a file stored with PUT /weather/NAME.epw",
                             metric >= METRIC_IRRADIATION_DIRECT ? "irradiation" : metric_names[metric]);
        evaluation->inputs.weather = evaluation->weather =
            weather_load(task->data_directory, name, &task->error);
        return evaluation->weather;
    }
    return true;
}

static bool generate_sensors(struct sensor_evaluation *evaluation)
{
    struct analysis_task *task = evaluation->task;
    json_t *ids = evaluation->params.objects;
    struct object_set *objects = &evaluation->objects;
    objects->indices = g_new0(uint32_t, json_array_size(ids) + 1);
    for (size_t i = 0; i < MAX(json_array_size(ids), 1); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        if (!id)
            return error_set(&task->error, ERROR_PARAMS,
                             "objects[%zu] must be the id of an object of the scene", i);
        uint32_t index = scene_find_object(task->scene, id, &task->error);
        if (!index)
            return error_set(&task->error, ERROR_PARAMS, "objects[%zu]: %s", i, task->error.message);
        if (hidden_bits_contain(evaluation->model.rays->hidden_bits, index))
            return error_set(&task->error, ERROR_PARAMS, "objects[%zu], %.200s, is hidden in the view", i,
                             id);
        objects->indices[objects->count++] = index;
    }
    object_set_normalize(objects);
    analysis_task_set_progress_range(task, 0, 0);
    if (!surface_sensors_generate(&evaluation->generated, task, evaluation->model.rays, objects,
                                  evaluation->params.spacing, evaluation->params.surfaces))
        return false;
    evaluation->inputs.sensors = (const struct sensor *)evaluation->generated.sensors->data;
    evaluation->inputs.sensor_count = evaluation->generated.sensors->len;
    return true;
}

static bool parse_sensors(struct sensor_evaluation *evaluation)
{
    json_t *rows = evaluation->params.sensors;
    if (!json_is_array(rows))
        return error_set(&evaluation->task->error, ERROR_PARAMS,
                         "sensors must be an array of [x, y, z, nx, ny, nz]");
    evaluation->inputs.sensor_count = json_array_size(rows);
    evaluation->inputs.sensors = evaluation->parsed_sensors = g_new0(struct sensor, json_array_size(rows));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        double *position = evaluation->parsed_sensors[i].position,
               *normal = evaluation->parsed_sensors[i].normal;
        if (json_unpack(json_array_get(rows, i), "[FFFFFF!]", &position[0], &position[1], &position[2],
                        &normal[0], &normal[1], &normal[2]) != 0)
            return error_set(&evaluation->task->error, ERROR_PARAMS,
                             "sensors[%zu] must be six numbers, [x, y, z, nx, ny, nz]", i);
    }
    return true;
}

static bool check_sensors(const struct sensor_evaluation *evaluation)
{
    struct error *error = &evaluation->task->error;
    for (size_t i = 0; i < evaluation->inputs.sensor_count; i++) {
        const struct sensor *sensor = &evaluation->inputs.sensors[i];
        double length = dvec3_length(sensor->normal);
        if (!(dvec3_length(sensor->position) <= 2 * WORLD_LIMIT) || !(length > 0) || isinf(length))
            return error_set(error, ERROR_PARAMS,
                             "sensors[%zu] must have a finite position and a finite, non-zero normal", i);
        if (!site_model_is_near(&evaluation->model, sensor->position[0], sensor->position[2])) {
            g_autofree char *label = g_strdup_printf("sensors[%zu]", i);
            return site_model_check_position(&evaluation->model, label, sensor->position[0],
                                             sensor->position[2], false, error);
        }
    }
    return true;
}

static bool read_sensors(struct sensor_evaluation *evaluation, const struct shared_buffer *payload)
{
    struct error *error = &evaluation->task->error;
    payload = payload && payload->size ? payload : NULL;
    if (!!payload + !!evaluation->params.sensors + !!evaluation->params.objects != 1)
        return error_set(error, ERROR_PARAMS,
                         "give exactly one of sensors, objects and a payload of sensors");
    if (evaluation->params.objects)
        return generate_sensors(evaluation);
    if (!payload)
        return parse_sensors(evaluation) && check_sensors(evaluation);
    if (payload->size % sizeof(struct sensor) != 0)
        return error_set(error, ERROR_PARAMS,
                         "the payload has %zu bytes, which is not a multiple of %zu (six float64)",
                         payload->size, sizeof(struct sensor));
    evaluation->inputs.sensors = (const void *)payload->data;
    evaluation->inputs.sensor_count = payload->size / sizeof(struct sensor);
    return check_sensors(evaluation);
}

static int compare_indices(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static json_t *summarize_objects(const struct sensor_evaluation *evaluation)
{
    const struct object_set *objects = &evaluation->objects;
    struct object_sums {
        double area, values[METRIC_COUNT];
    };
    g_autofree struct object_sums *sums = g_new0(struct object_sums, objects->count);
    for (size_t i = 0; i < evaluation->inputs.sensor_count; i++) {
        const uint32_t *entry = bsearch(&g_array_index(evaluation->generated.objects, uint32_t, i),
                                        objects->indices, objects->count, sizeof *entry, compare_indices);
        double area = g_array_index(evaluation->generated.areas, double, i);
        sums[entry - objects->indices].area += area;
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            sums[entry - objects->indices].values[metric] +=
                evaluation->values[metric] ? area * evaluation->values[metric][i] : 0;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < objects->count; i++) {
        g_autofree char *id = scene_copy_object_id(evaluation->task->scene, objects->indices[i]);
        json_t *row =
            json_pack("{ss sI sf}", "id", id, "index", (json_int_t)objects->indices[i], "area", sums[i].area);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (evaluation->is_requested[metric])
                json_object_set_new(row, metric_names[metric],
                                    number_to_json(sums[i].values[metric] / sums[i].area));
        if (evaluation->is_requested[METRIC_IRRADIATION])
            json_object_set_new(row, "irradiation_kwh", number_to_json(sums[i].values[METRIC_IRRADIATION]));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *array_to_json(const struct npy_array *array)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < array->shape[0]; i++) {
        const double *numbers = array->data;
        json_t *row = array->dimension_count == 2 ? json_array()
                      : array->type == NPY_UINT32 ? json_integer(((const uint32_t *)array->data)[i])
                                                  : number_to_json(numbers[i]);
        for (size_t column = 0; column < array->shape[1]; column++)
            json_array_append_new(row, number_to_json(numbers[i * array->shape[1] + column]));
        json_array_append_new(rows, row);
    }
    return rows;
}

static bool add_arrays(const struct sensor_evaluation *evaluation, json_t *result,
                       struct shared_buffer **payload)
{
    size_t sensor_count = evaluation->inputs.sensor_count, count = 0;
    struct npy_array arrays[METRIC_COUNT + 3];
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (evaluation->is_requested[metric])
            arrays[count++] = (struct npy_array){
                metric_names[metric], NPY_FLOAT64, 1, {sensor_count}, .data = evaluation->values[metric]};
    const struct surface_sensors *generated = &evaluation->generated;
    if (generated->sensors) {
        arrays[count++] = (struct npy_array){
            "sensors", NPY_FLOAT64, 2, {sensor_count, SENSOR_NUMBER_COUNT}, .data = generated->sensors->data};
        arrays[count++] =
            (struct npy_array){"areas", NPY_FLOAT64, 1, {sensor_count}, .data = generated->areas->data};
        arrays[count++] = (struct npy_array){
            "object_indices", NPY_UINT32, 1, {sensor_count}, .data = generated->objects->data};
    }
    if (evaluation->params.format == SENSORS_NPZ)
        return (*payload = npz_write_archive(arrays, count)) ||
               error_set(&evaluation->task->error, ERROR_SYSTEM, "out of memory for the NPZ of %zu sensors",
                         sensor_count);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(result, arrays[i].name, array_to_json(&arrays[i]));
    return true;
}

static json_t *list_sunlit_intervals(const struct direction_set *suns, const double *timestamps,
                                     const uint8_t *masks)
{
    g_autofree double *durations = g_new0(double, suns->count + 1);
    for (size_t i = 0; i < suns->count; i++)
        durations[suns->directions[i].index] =
            masks_contain(masks, i) ? 3600 * suns->directions[i].weights[0] : 0;
    json_t *intervals = json_array();
    double start = NAN;
    for (size_t i = 0; i < suns->count; i++) {
        if (durations[i] == 0)
            continue;
        double end = timestamps[i] + durations[i] / 2;
        start = isnan(start) ? end - durations[i] : start;
        if (durations[i + 1] > 0 && timestamps[i + 1] - durations[i + 1] / 2 < end + 1)
            continue;
        json_array_append_new(intervals,
                              json_pack("[oo]", number_to_json(round(start)), number_to_json(round(end))));
        start = NAN;
    }
    return intervals;
}

static bool add_intervals(const struct sensor_evaluation *evaluation, json_t *result)
{
    const struct metric_inputs *inputs = &evaluation->inputs;
    size_t count;
    g_autofree double *timestamps = NULL;
    g_autofree struct sun_step *steps =
        sun_sample_period(&inputs->key.period, &inputs->key.site, &count, &timestamps);
    if (count * inputs->sensor_count > MAX_INTERVAL_RAYS)
        return error_set(
            &evaluation->task->error, ERROR_LIMIT,
            "intervals allows %d pairs of a sensor and a step, and %zu sensors with %zu steps are more",
            MAX_INTERVAL_RAYS, inputs->sensor_count, count);
    struct direction_set suns;
    direction_set_init_from_steps(&suns, steps, count, false);
    struct ray_tracer *tracer = ray_tracer_create(inputs->scene);
    g_autofree uint8_t *masks = g_malloc0(suns.packet_count + 1);
    json_t *lists = json_array();
    for (size_t i = 0; i < inputs->sensor_count; i++) {
        direction_set_trace(&suns, tracer, &inputs->sensors[i], RAY_LIGHT, masks);
        json_array_append_new(lists, list_sunlit_intervals(&suns, timestamps, masks));
    }
    json_object_set_new(result, "sunlit_intervals", lists);
    ray_tracer_free(tracer);
    direction_set_clear(&suns);
    return ray_scene_check(inputs->scene, &evaluation->task->error);
}

static json_t *evaluate_request(struct sensor_evaluation *evaluation, struct analysis_request *request)
{
    struct analysis_task *task = evaluation->task;
    if (!fields_parse_params(sensors_params, &evaluation->params, request->params, &task->error) ||
        !read_metrics(evaluation) || !read_sky_inputs(evaluation, &request->view) ||
        !site_model_init(&evaluation->model, task, &request->view) ||
        !read_sensors(evaluation, request->payload))
        return NULL;
    evaluation->inputs.scene = evaluation->model.rays;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (evaluation->is_requested[metric])
            evaluation->values[metric] = g_new0(double, evaluation->inputs.sensor_count + 1);
    json_auto_t *result = json_pack("{sI}", "count", (json_int_t)evaluation->inputs.sensor_count);
    if ((evaluation->params.intervals && !add_intervals(evaluation, result)) ||
        !metrics_evaluate(task, &evaluation->inputs, evaluation->values) ||
        !add_arrays(evaluation, result, &request->reply_payload))
        return NULL;
    if (evaluation->generated.sensors)
        json_object_set_new(result, "objects", summarize_objects(evaluation));
    if (evaluation->weather) {
        json_object_set_new(
            result, "warnings",
            sky_model_list_weather_warnings(evaluation->weather, &evaluation->inputs.key.site));
        json_t *hashes = json_object();
        input_hashes_add_weather(hashes, get_weather_name(evaluation, &request->view),
                                 evaluation->weather->hash);
        json_object_set_new(result, "input_hashes", hashes);
    }
    return json_incref(result);
}

json_t *analysis_evaluate_sensors(struct analysis_request *request)
{
    struct sensor_evaluation evaluation = {.task = &request->task, .inputs.progress_range = {0, 1}};
    json_t *result = evaluate_request(&evaluation, request);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        g_free(evaluation.values[metric]);
    surface_sensors_clear(&evaluation.generated);
    site_model_clear(&evaluation.model);
    g_free(evaluation.objects.indices);
    g_free(evaluation.parsed_sensors);
    g_free(evaluation.weather);
    return result;
}
