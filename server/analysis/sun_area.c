/* The methods sun.area and ground.sample. */
#include <math.h>

#include "common/base/datetime.h"
#include "server/analysis/area_grid.h"
#include "server/analysis/request.h"

#define POINTS_PER_CHUNK 64

struct sun_area_params {
    json_t *view, *polygon, *holes;
    double hours;
    char without[NAME_SIZE];
};

static json_t *create_holes_schema(void)
{
    return json_pack("{ss so}", "type", "array", "items", polygon_create_schema());
}

const struct field_descriptor sun_area_params[] = {
    {DESCRIBE_JSON(struct sun_area_params, view), .required = true, .create_schema = view_create_schema,
     .help =
         "A patch over the defaults. Its scene, model, site, period, layers, objects and ground count; its "
         "camera, image, shadow and detail settings do not."},
    {DESCRIBE_JSON(struct sun_area_params, polygon), .required = true, .create_schema = polygon_create_schema,
     .help = "The corners in order, each as [x, z] in the world."},
    {DESCRIBE_JSON(struct sun_area_params, holes), .create_schema = create_holes_schema,
     .help = "Polygons to leave out."},
    {DESCRIBE_FIELD(struct sun_area_params, hours, FIELD_NUMBER), .default_value = 2, .max = 1e6, .unit = "h",
     .help = "The result's share is of the ground that gets at least this much sun."},
    {DESCRIBE_FIELD(struct sun_area_params, without, FIELD_TEXT),
     .help = "A layer, such as a proposal: the figures are then given with it shown and with it hidden."},
    {0},
};

struct area_measurement {
    struct analysis_task *task;
    struct sun_area_params params;
    struct ground_polygon polygon;
    struct direction_set suns;
    double day_count;
};

static json_t *serialize_statistics(const struct area_measurement *measurement, const struct area_grid *grid,
                                    const double *hours)
{
    struct area_statistics total = area_grid_compute_statistics(grid, hours, 1, measurement->params.hours);
    struct area_statistics daily =
        area_grid_compute_statistics(grid, hours, measurement->day_count, measurement->params.hours);
    return json_pack("{sf sf ss sf sf sf sf s{sf sf sf sf}}", "ground_area", grid->measured_area,
                     "built_area", grid->built_area, "surface", grid->is_on_roof ? "roof" : "ground",
                     "mean_hours", total.mean, "min_hours", total.min, "max_hours", total.max, "share",
                     total.share, "daily", "mean_hours", round_figure(daily.mean, 2), "min_hours",
                     round_figure(daily.min, 2), "max_hours", round_figure(daily.max, 2), "share_percent",
                     round_down_figure(100 * daily.share, 1));
}

static json_t *measure_model(struct area_measurement *measurement, const struct site_model *model,
                             const double progress_range[2])
{
    struct analysis_task *task = measurement->task;
    const struct ground_polygon *polygon = &measurement->polygon;
    for (size_t i = 0; i < polygon->edge_count; i++)
        if (!site_model_check_position(model, "a vertex of polygon", polygon->edges[i].from[0],
                                       polygon->edges[i].from[1], false, &task->error))
            return NULL;
    struct area_grid grid;
    json_t *result = NULL;
    double middle = 0.8 * progress_range[0] + 0.2 * progress_range[1];
    analysis_task_set_progress_range(task, progress_range[0], middle);
    if (area_grid_init(&grid, task, model, polygon,
                       area_grid_choose_cell_size(polygon, measurement->suns.count))) {
        g_autofree double *hours = g_new(double, grid.count);
        analysis_task_set_progress_range(task, middle, progress_range[1]);
        if (direction_set_evaluate(&measurement->suns, task, model->rays, grid.sensors, grid.count,
                                   (double *[]){hours, NULL}))
            result = serialize_statistics(measurement, &grid, hours);
    }
    area_grid_clear(&grid);
    return result;
}

/* Pass 0 shows the layer named in `without`, if any, and pass 1 hides it. */
static json_t *measure_pass(struct area_measurement *measurement, const struct view *view, int pass)
{
    const char *layer = measurement->params.without;
    json_auto_t *patch =
        *layer ? json_pack("{s{s{sb}} sn}", "layers", layer, "visible", pass == 0, "compare") : NULL;
    struct view pass_view;
    if (!view_merge_patch(&pass_view, view, patch, view->scene, &measurement->task->error))
        return NULL;
    struct site_model model;
    double pass_count = *layer ? 2 : 1;
    json_t *result =
        site_model_init(&model, measurement->task, &pass_view)
            ? measure_model(measurement, &model, (double[]){pass / pass_count, (pass + 1) / pass_count})
            : NULL;
    site_model_clear(&model);
    view_clear(&pass_view);
    return result;
}

static json_t *measure_area(struct area_measurement *measurement, const struct view *view)
{
    json_auto_t *result = measure_pass(measurement, view, 0);
    if (result && *measurement->params.without) {
        json_t *without = measure_pass(measurement, view, 1);
        if (!without)
            return NULL;
        json_object_set_new(result, "without", without);
        json_object_set_new(result, "hours_lost",
                            json_real(json_number_value(json_object_get(without, "mean_hours")) -
                                      json_number_value(json_object_get(result, "mean_hours"))));
    }
    json_object_update_new(
        result, json_pack("{sf sf sf si}", "area", measurement->polygon.area, "cell",
                          area_grid_choose_cell_size(&measurement->polygon, measurement->suns.count), "hours",
                          measurement->params.hours, "days", (int)measurement->day_count));
    return json_incref(result);
}

json_t *analysis_measure_sun_area(struct analysis_request *request)
{
    struct analysis_task *task = &request->task;
    struct area_measurement measurement = {.task = task};
    struct direction_key key;
    if (!fields_parse_params(sun_area_params, &measurement.params, request->params, &task->error) ||
        !site_model_get_sun_key(&key, task, &request->view, "sun.area"))
        return NULL;
    json_auto_t *rings = json_pack("[O]", measurement.params.polygon);
    if (measurement.params.holes && json_array_extend(rings, measurement.params.holes) != 0) {
        error_set(&task->error, ERROR_PARAMS, "holes must be an array of polygons");
        return NULL;
    }
    json_t *result = NULL;
    if (polygon_parse_rings(&measurement.polygon, rings, false, &task->error)) {
        size_t count;
        g_autofree struct sun_step *steps = direction_key_compute_steps(&key, &count);
        direction_set_init_from_steps(&measurement.suns, steps, count, false);
        /* A day has 25 hours when daylight saving time ends. */
        measurement.day_count = fmax(ceil((key.period.end - key.period.start - 3600) / SECONDS_PER_DAY), 1);
        result = measure_area(&measurement, &request->view);
        direction_set_clear(&measurement.suns);
    }
    polygon_clear(&measurement.polygon);
    return result;
}

struct ground_params {
    json_t *view, *points;
};

static json_t *create_points_schema(void)
{
    json_t *schema = polygon_create_schema();
    json_object_del(schema, "minItems");
    json_object_del(schema, "maxItems");
    return schema;
}

const struct field_descriptor ground_params[] = {
    {DESCRIBE_JSON(struct ground_params, view), .create_schema = view_create_schema,
     .help = "A patch over the defaults"},
    {DESCRIBE_JSON(struct ground_params, points), .required = true, .create_schema = create_points_schema,
     .help = "Positions, each as [x, z] in the world"},
    {0},
};

struct ground_query {
    const struct site_model *model;
    struct ground_point *points;
};

static void find_levels(void *argument, size_t first, size_t end)
{
    const struct ground_query *query = argument;
    struct ground_finder finder;
    ground_finder_init(&finder, query->model);
    for (struct ground_point *point = query->points + first; point < query->points + end; point++)
        *point = ground_find_level(&finder, point->sensor.position[0], point->sensor.position[2]);
    ground_finder_clear(&finder);
}

static json_t *sample_model(struct analysis_task *task, const struct site_model *model, json_t *inputs)
{
    size_t count = json_array_size(inputs);
    g_autofree struct ground_point *points = g_new0(struct ground_point, count + 1);
    for (size_t i = 0; i < MAX(count, 1); i++) {
        double *position = points[i].sensor.position;
        if (json_unpack(json_array_get(inputs, i), "[FF!]", &position[0], &position[2]) != 0) {
            error_set(&task->error, ERROR_PARAMS, "points[%zu] must be two numbers, [x, z] in metres", i);
            return NULL;
        }
        if (!site_model_check_position(model, "a point", position[0], position[2], false, &task->error))
            return NULL;
    }
    if (!analysis_task_run_loop(task, count, POINTS_PER_CHUNK, find_levels,
                                &(struct ground_query){model, points}) ||
        !ray_scene_check(model->rays, &task->error))
        return NULL;
    json_t *heights = json_array(), *built = json_array(), *assumed = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(heights, number_to_json(round_figure(points[i].sensor.position[1], 3)));
        json_array_append_new(built, json_boolean(points[i].kind == GROUND_ROOF));
        json_array_append_new(assumed, json_boolean(points[i].is_assumed));
    }
    return json_pack("{so so so}", "heights", heights, "built", built, "assumed", assumed);
}

json_t *analysis_sample_ground(struct analysis_request *request)
{
    struct site_model model;
    json_t *result = site_model_init(&model, &request->task, &request->view)
                         ? sample_model(&request->task, &model, json_object_get(request->params, "points"))
                         : NULL;
    site_model_clear(&model);
    return result;
}
