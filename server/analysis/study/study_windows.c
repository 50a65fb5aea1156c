/* Finds the facade of each of a study's windows, and measures them. */
#include "common/base/dvec3.h"
#include "server/analysis/study/study.h"
#include "server/scene/scene_objects.h"

#define MAX_FACADE_DISTANCE 1.0 /* meters */
#define FACADE_RAY_COUNT 16
#define MAX_FACADE_NORMAL_Y 0.5
/* Rays start this far behind a position, so that they hit a facade on which it lies. */
#define RAY_SETBACK 0.01
#define MAX_DEPTH_BELOW_GROUND 0.5
#define MAX_NAMED_WINDOWS 5

/* Finds the nearest facade: the side of a steep surface that is outdoors, and that faces about the window's
 * azimuth if it has one. Returns its distance, which is infinite if there is none. */
static double find_facade(struct ray_tracer *tracer, const struct study_window *window,
                          struct ray_hit *facade)
{
    double min_distance = INFINITY;
    bool has_azimuth = !isnan(window->azimuth);
    for (int i = 0; i < FACADE_RAY_COUNT; i += has_azimuth ? FACADE_RAY_COUNT / 2 : 1) {
        struct ray ray = {.max_distance = MAX_FACADE_DISTANCE + RAY_SETBACK, .kind = RAY_ENCLOSURE};
        sun_get_direction(
            (struct sun_angles){(has_azimuth ? window->azimuth : 0) + 360.0 * i / FACADE_RAY_COUNT, 0},
            ray.direction);
        dvec3_add_scaled(window->sensor.position, ray.direction, -RAY_SETBACK, ray.origin);
        struct ray_hit hit;
        if (!ray_tracer_find_hit(tracer, &ray, &hit) || fabs(hit.normal[1]) > MAX_FACADE_NORMAL_Y)
            continue;
        /* Move the hit to the foot of the perpendicular, and try the side of the ray first. */
        double offset[3];
        dvec3_add_scaled(window->sensor.position, hit.position, -1, offset);
        double distance = dvec3_dot(offset, hit.normal);
        dvec3_add_scaled(window->sensor.position, hit.normal, -distance, hit.position);
        for (int side = 0; side < 2 && fabs(distance) < min_distance; side++) {
            struct sensor sensor;
            memcpy(sensor.position, hit.position, sizeof sensor.position);
            memcpy(sensor.normal, hit.normal, sizeof sensor.normal);
            if ((!has_azimuth || dvec3_dot(hit.normal, window->sensor.normal) > 0) &&
                sensor_is_outdoors(tracer, &sensor)) {
                *facade = hit;
                min_distance = fabs(distance);
            }
            dvec3_add_scaled((double[]){0, 0, 0}, hit.normal, -1, hit.normal);
        }
    }
    return min_distance;
}

static bool attach_to_facade(struct ray_tracer *tracer, struct study_window *window)
{
    struct ray_hit facade;
    if (isinf(find_facade(tracer, window, &facade)))
        return false;
    window->object = facade.object;
    window->layer = facade.layer;
    if (isnan(window->azimuth)) {
        window->azimuth = TO_DEGREES(atan2(facade.normal[0], -facade.normal[2]));
        sun_get_direction((struct sun_angles){window->azimuth, 0}, window->sensor.normal);
    }
    /* A surveyed position is often a little inside the model's wall. */
    if (!sensor_is_outdoors(tracer, &window->sensor))
        memcpy(window->sensor.position, facade.position, sizeof facade.position);
    return true;
}

/* Checks a window that is on no facade. */
static bool check_detached_window(struct ground_finder *finder, const struct study_window *window,
                                  struct error *error)
{
    const double *position = window->sensor.position;
    double level = ground_find_level(finder, position[0], position[2]).sensor.position[1];
    if (position[1] < level - MAX_DEPTH_BELOW_GROUND)
        return error_set(
            error, ERROR_PARAMS,
            "its height of %.2f m is below the ground, which is at %.2f m; heights are those of the model, "
            "not above the ground",
            position[1], level);
    if (isnan(window->azimuth))
        return error_set(error, ERROR_PARAMS,
                         "there is no facade within %g m of it; correct its position, show its building if "
                         "that is hidden, or give its azimuth",
                         MAX_FACADE_DISTANCE);
    return sensor_is_outdoors(finder->tracer, &window->sensor) ||
           error_set(error, ERROR_PARAMS, "it is inside a building, or its azimuth of %g° faces into one",
                     window->azimuth);
}

static bool locate_window(struct study *study, struct ground_finder *finders, struct study_window *window)
{
    struct error *error = &study->task->error;
    window->sensor =
        (struct sensor){{window->position[0], window->position[2], 0 - window->position[1]}, {0}};
    sun_get_direction((struct sun_angles){window->azimuth, 0}, window->sensor.normal);
    if (!site_model_check_position(&study->scenarios[0].model, "its position", window->position[0],
                                   -window->position[1], true, error))
        return false;
    bool is_attached = false;
    for (size_t i = 0; !is_attached && i < study->scenario_count; i++)
        is_attached = attach_to_facade(finders[i].tracer, window);
    if (!is_attached && !check_detached_window(&finders[0], window, error))
        return false;
    window->azimuth = sun_wrap_azimuth(round_figure(window->azimuth, 1));
    return true;
}

/* Returns new text with the names of the first few `windows` from the index `first`. */
static char *join_window_names(const GPtrArray *windows, guint first)
{
    GString *names = g_string_new(NULL);
    for (guint i = first; i < MIN(windows->len, first + MAX_NAMED_WINDOWS); i++)
        g_string_append_printf(names, "%s%s", i > first ? ", " : "",
                               ((const struct study_window *)windows->pdata[i])->name);
    if (windows->len > first + MAX_NAMED_WINDOWS)
        g_string_append(names, " and others");
    return g_string_free(names, FALSE);
}

static bool locate_windows(struct study *study)
{
    struct ground_finder *finders = g_new(struct ground_finder, study->scenario_count);
    for (size_t i = 0; i < study->scenario_count; i++)
        ground_finder_init(&finders[i], &study->scenarios[i].model);
    struct error *error = &study->task->error, first_error = {0};
    g_autoptr(GPtrArray) detached = g_ptr_array_new(), invalid = g_ptr_array_new();
    for (struct study_window *window = study->windows;
         window < study->windows + study->window_count && invalid->len <= MAX_NAMED_WINDOWS + 1; window++) {
        if (!locate_window(study, finders, window)) {
            if (invalid->len == 0)
                first_error = *error;
            g_ptr_array_add(invalid, window);
        } else if (!window->object) {
            g_ptr_array_add(detached, window);
        }
    }
    for (size_t i = 0; i < study->scenario_count; i++)
        ground_finder_clear(&finders[i]);
    g_free(finders);
    if (detached->len > 0) {
        g_autofree char *names = join_window_names(detached, 0);
        study_add_note(study->warnings,
                       "Windows on no facade of the model are measured in the open air: %s (%u in all).",
                       names, detached->len);
    }
    if (invalid->len > 0) {
        g_autofree char *names = join_window_names(invalid, 1);
        error_set(error, first_error.code, "window %s: %s%s%s",
                  ((struct study_window *)invalid->pdata[0])->name, first_error.message,
                  *names ? ". Also misplaced: " : "", names);
    }
    return ray_scene_check(study->scenarios[0].model.rays, error) && invalid->len == 0;
}

/* Sets the sensor of each window in one scenario, and whether it is absent. A window of another scenario's
 * addition is present if an addition of this one has a facade there too. */
static void find_scenario_windows(const struct study *study, const struct study_scenario *scenario,
                                  struct sensor *sensors, bool *is_absent)
{
    const struct site_model *model = &scenario->model;
    struct ray_tracer *tracer = ray_tracer_create(model->rays);
    for (size_t i = 0; i < study->window_count; i++) {
        struct study_window window = study->windows[i];
        if (window.object && !model->resolved.params.layers[window.layer].visible)
            is_absent[i] =
                !attach_to_facade(tracer, &window) || !study_scenario_adds_layer(scenario, window.layer);
        else
            is_absent[i] = window.object && hidden_bits_contain(model->rays->hidden_bits, window.object);
        sensors[i] = window.sensor;
    }
    ray_tracer_free(tracer);
}

/* Rounds the values of one scenario, and erases those of its absent windows. */
static void finish_values(const struct study *study, const bool *is_absent, double *values, int decimals)
{
    for (size_t i = 0; i < study->window_count; i++)
        values[i] = is_absent[i] ? NAN : round_down_figure(values[i], decimals);
}

/* Takes ownership of `directions`. */
static bool measure_hours(const struct study *study, const struct metric_inputs *inputs, GArray *directions,
                          double *hours)
{
    struct direction_set suns;
    direction_set_init(&suns, directions, false);
    bool succeeded = direction_set_evaluate(&suns, study->task, inputs->scene, inputs->sensors,
                                            inputs->sensor_count, (double *[]){hours, NULL});
    direction_set_clear(&suns);
    return succeeded;
}

static bool measure_worst_day(const struct study *study, const struct metric_inputs *inputs,
                              const struct study_test *test, double *values)
{
    g_autofree double *hours = g_new(double, study->window_count);
    for (int day = 0; day < test->date.day_count; day++) {
        if (!measure_hours(study, inputs,
                           study_sample_suns(study, &test->date, day, 1, test->criterion->min_elevation),
                           hours))
            return false;
        for (size_t i = 0; i < study->window_count; i++)
            values[i] = day == 0 ? hours[i] : MIN(values[i], hours[i]);
    }
    return true;
}

static bool measure_test(const struct study *study, size_t scenario, const struct metric_inputs *inputs,
                         const bool *is_absent, struct study_test *test)
{
    static const enum metric metrics[] = {[CRITERION_VSC] = METRIC_VSC,
                                          [CRITERION_APSH] = METRIC_APSH,
                                          [CRITERION_APSH_WINTER] = METRIC_APSH_WINTER};
    size_t offset = scenario * study->window_count;
    if (test->criterion->metric != CRITERION_SUN_HOURS) {
        const double *values = study->window_values[metrics[test->criterion->metric]];
        if (values)
            memcpy(test->values + offset, values + offset, study->window_count * sizeof *values);
        return true;
    }
    if (!measure_worst_day(study, inputs, test, test->values + offset))
        return false;
    finish_values(study, is_absent, test->values + offset, test->decimals);
    return true;
}

static bool measure_scenario(struct study *study, size_t scenario, const struct metric_inputs *inputs,
                             const bool *is_absent)
{
    size_t offset = scenario * study->window_count;
    double *values[METRIC_COUNT];
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        values[metric] = study->window_values[metric] ? study->window_values[metric] + offset : NULL;
    if (!metrics_evaluate(study->task, inputs, values))
        return false;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (values[metric])
            finish_values(study, is_absent, values[metric], 1);
    analysis_task_set_progress_range(study->task, inputs->progress_range[1], inputs->progress_range[1]);
    for (guint i = 0; i < study->dates->len; i++) {
        const struct study_date *date = study_get_date(study, i);
        double *hours = study->window_hours + i * study->scenario_count * study->window_count + offset;
        if (!measure_hours(study, inputs, study_sample_suns(study, date, 0, date->day_count, 0), hours))
            return false;
        finish_values(study, is_absent, hours, 2);
    }
    for (guint i = 0; i < study->tests->len; i++)
        if (!criterion_is_for_areas(study_get_test(study, i)->criterion) &&
            !measure_test(study, scenario, inputs, is_absent, study_get_test(study, i)))
            return false;
    return true;
}

bool study_measure_windows(struct study *study, double progress_start, double progress_end)
{
    if (study->window_count == 0)
        return true;
    if (!locate_windows(study))
        return false;
    size_t value_count = study->scenario_count * study->window_count;
    study->window_hours = g_new0(double, value_count * study->dates->len);
    for (int metric = METRIC_VSC; metric <= (study->weather ? METRIC_APSH_WINTER : METRIC_VSC); metric++)
        study->window_values[metric] = g_new0(double, value_count);
    g_autofree struct sensor *sensors = g_new(struct sensor, study->window_count);
    g_autofree bool *is_absent = g_new(bool, study->window_count);

    double step = (progress_end - progress_start) / (double)study->scenario_count;
    for (size_t i = 0; i < study->scenario_count; i++) {
        find_scenario_windows(study, &study->scenarios[i], sensors, is_absent);
        struct metric_inputs inputs = {
            study->scenarios[i].model.rays,
            sensors,
            study->window_count,
            view_get_direction_key(&study->view, OUTPUT_SUN_HOURS, study->task->scene->metadata),
            study->weather,
            {progress_start + (double)i * step, progress_start + (double)(i + 1) * step}};
        if (!measure_scenario(study, i, &inputs, is_absent))
            return false;
    }
    return true;
}
