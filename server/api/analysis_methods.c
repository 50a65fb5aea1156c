/* Methods that trace rays: pick, sun.area, ground.sample and sensors.evaluate; and weather.*. */
#include "server/analysis/pick.h"
#include "server/analysis/weather.h"
#include "server/api/analysis_call.h"
#include "server/api/handlers.h"
#include "server/api/io_task.h"
#include "server/api/pick_call.h"

#define SUN_AREA_BYTES (80 * MIB) /* a grid of 1024 by 1024 cells */
#define GROUND_BYTES_PER_REQUEST_BYTE 50

static json_t *get_view_param(json_t *params)
{
    json_t *view = json_object_get(params, "view");
    return json_is_null(view) ? NULL : view;
}

static void submit_call(struct rpc_call *call, json_t *params, analysis_function *work)
{
    if (!call_validate_params(call, params) || !call_read_view(call, NULL, get_view_param(params)))
        return;
    analysis_call_init(call, params, work, CALL_CLASS_ANALYSIS);
    analysis_call_submit(call);
}

static void handle_pick(struct rpc_call *call, void *params)
{
    if (!call_validate_params(call, params) || !call_read_view_or_current(call, get_view_param(params)))
        return;
    analysis_call_init(call, params, analysis_pick_pixel, CALL_CLASS_PICK);
    analysis_call_submit_step(call, pick_call_start);
}

static void handle_sun_area(struct rpc_call *call, void *params)
{
    call->reply_bytes = MIN(SUN_AREA_BYTES, budget_get_max_claim(call->session->service->reply_budget));
    call->long_running = true;
    submit_call(call, params, analysis_measure_sun_area);
}

static void handle_ground_sample(struct rpc_call *call, void *params)
{
    call->reply_bytes = GROUND_BYTES_PER_REQUEST_BYTE * call->request_bytes;
    submit_call(call, params, analysis_sample_ground);
}

static void handle_sensors_evaluate(struct rpc_call *call, void *params)
{
    call->reply_bytes = analysis_estimate_sensor_memory(params, call->payload);
    call->long_running = true;
    submit_call(call, params, analysis_evaluate_sensors);
}

static json_t *list_weather(struct io_task *task)
{
    return weather_list(task->data_directory);
}

static void handle_weather_list(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    io_task_create(call, list_weather);
    io_task_enqueue(call);
}

struct weather_name_params {
    char name[LIMIT_NAME_BYTES + 1];
};

static const struct field_descriptor weather_name_params[] = {
    {DESCRIBE_FIELD(struct weather_name_params, name, FIELD_TEXT), .required = true,
     .help = "The weather file's"},
    {0},
};

static json_t *delete_weather(struct io_task *task)
{
    return weather_delete(task->data_directory, task->name, &task->error) ? json_object() : NULL;
}

static void handle_weather_delete(struct rpc_call *call, void *params)
{
    struct io_task *task = io_task_create(call, delete_weather);
    g_strlcpy(task->name, ((struct weather_name_params *)params)->name, sizeof task->name);
    io_task_enqueue(call);
}

const struct rpc_method analysis_methods[] = {
    {"pick", "Describes the surface at a pixel", pick_params,
     .result = "`hit`, `position`, `normal`, `depth`, `layer` and `object` (both null on an added ground), "
               "and `sunlight` or, "
               "by the view's output, `hours`, `sky_view` or `irradiation`. Sky has only nulls",
     .order = ORDER_AFTER_VIEW_CHANGE_IF_NO_VIEW, .drain = DRAIN_FINISH, .handler = handle_pick},
    {"sun.area", "Measures the hours of sun on the ground in a polygon", sun_area_params,
     .result = "`area`, `ground_area`, `built_area`, `surface`, `cell`, `hours`, `mean_hours`, `min_hours`, "
               "`max_hours`, "
               "`share` (with at least `hours`, 0 to 1), `days`, `daily`; for a layer named in `without`, "
               "also `without` and "
               "`hours_lost`",
     .drain = DRAIN_FINISH, .handler = handle_sun_area},
    {"ground.sample", "Finds the ground level at points", ground_params,
     .result = "`heights`, `built`, `assumed`: an element for each point", .drain = DRAIN_FINISH,
     .handler = handle_ground_sample},
    {"sensors.evaluate", "Measures sunlight and daylight at points, or on objects", sensors_params,
     .result = "`count`, and an array for each metric; for objects also `sensors`, `areas`, `object_indices` "
               "and `objects`",
     .takes_payload = true, .drain = DRAIN_FINISH, .handler = handle_sensors_evaluate},
    {"weather.list", "Lists the stored weather files",
     .result = "An array of `name`, `location`, `latitude`, `longitude`, `warnings`", .returns_array = true,
     .drain = DRAIN_FINISH, .handler = handle_weather_list},
    {"weather.delete", "Deletes a weather file", METHOD_PARAMS(weather_name_params), .changes_server = true,
     .drain = DRAIN_FINISH, .handler = handle_weather_delete},
    {0},
};
