#include "server/analysis/study_methods/study_methods.h"

#include <math.h>

#include "common/base/limits.h"
#include "common/protocol/import_report.h"
#include "server/analysis/report/report.h"

#define BASE_MEMORY_BYTES (96 * MIB)
#define BYTES_PER_PLAN_PIXEL 48 /* two surface images and a figure */
#define FILE_BYTES_PER_PLAN_PIXEL                                                                            \
    1 /* of each figure: its PNG, and its JPEG in the report, each copied once */
#define BYTES_PER_WINDOW_RESULT (8 * KIB)
#define MAX_VERDICTS 200000

bool study_create_view(struct view *view, json_t *document, const char *default_scene, size_t *memory_bytes,
                       struct error *error)
{
    struct study study;
    bool parsed = study_parse_scenarios(&study, document, default_scene, error);
    if (parsed) {
        view_copy(view, &study.view);
        const struct study_document *fields = &study.document;
        size_t pixel_count = (size_t)fields->plans.width * fields->plans.width * 3 / 4;
        size_t figure_count = MAX(json_array_size(fields->dates), 4) *
                              (MAX(json_array_size(fields->times), 3) + 2) * study.scenario_count;
        *memory_bytes = BASE_MEMORY_BYTES +
                        pixel_count * (BYTES_PER_PLAN_PIXEL +
                                       MIN(figure_count, LIMIT_STUDY_FIGURES) * FILE_BYTES_PER_PLAN_PIXEL) +
                        json_array_size(fields->windows) * study.scenario_count * BYTES_PER_WINDOW_RESULT;
    }
    study_clear(&study);
    return parsed;
}

bool study_validate_document(json_t *document, const char *default_scene, struct error *error)
{
    struct study study;
    bool parsed = study_parse_document(&study, document, default_scene, error);
    study_clear(&study);
    return parsed;
}

static bool find_site(struct study *study)
{
    const struct resolved_view *resolved = &study->scenarios[0].model.resolved;
    study->site = resolved->site;
    study->crs = map_crs_describe(study->task->scene->metadata->crs);
    return resolved->has_site ||
           error_set(&study->task->error, ERROR_PARAMS,
                     "%s has no georeference; give --site LATITUDE,LONGITUDE, or site in the study's view",
                     study->view.scene);
}

static bool load_weather(struct study *study, const struct shared_buffer *file)
{
    struct error *error = &study->task->error;
    study->weather_file = file && file->size > 0 ? file : NULL;
    if (study->weather_file)
        study->weather = weather_parse_epw((const char *)file->data, file->size, error);
    else if (*study->document.weather)
        study->weather = weather_load(study->task->data_directory, study->document.weather, error);
    else
        return true;
    if (!study->weather)
        return error_set(error, error->code, "weather: %s", error->message);
    json_auto_t *warnings = sky_model_list_weather_warnings(study->weather, &study->site);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        study_add_note(study->warnings, "Weather: %s.", json_string_value(json_array_get(warnings, i)));
    return true;
}

static void add_import_warning(void *study, const char *label, const char *warning)
{
    study_add_note(((struct study *)study)->warnings, "Model %s: %s", label, warning);
}

static void add_report_warnings(struct study *study, const char *report_text, const char *label)
{
    json_auto_t *report = json_loads(report_text, 0, NULL);
    import_report_visit_warnings(report, label, add_import_warning, study);
}

/* An added layer's report is its own scene's. */
static void add_import_warnings(struct study *study)
{
    const struct scene *scene = study->task->scene;
    add_report_warnings(study, scene->report, study->view.scene);
    for (size_t i = 1; i < study->scenario_count; i++)
        for (size_t n = 0; n < study->scenarios[i].addition_count; n++) {
            const struct study_addition *addition = &study->scenarios[i].additions[n];
            for (uint32_t model = 0; *addition->scene && model < scene->model_count; model++)
                if (scene->models[model].layer == addition->layer_index)
                    add_report_warnings(study, scene->models[model].model->report, addition->scene);
        }
}

static bool allocate_test_values(struct study *study)
{
    size_t total_count = 0;
    for (guint i = 0; i < study->tests->len; i++) {
        struct study_test *test = study_get_test(study, i);
        size_t count = study->scenario_count *
                       (criterion_is_for_areas(test->criterion) ? study->area_count : study->window_count);
        if ((total_count += count) > MAX_VERDICTS)
            break;
        test->values = g_new(double, count + 1);
        for (size_t n = 0; n < count; n++)
            test->values[n] = NAN;
    }
    total_count = MAX(total_count,
                      study->scenario_count * study->dates->len * (study->area_count + study->window_count));
    return total_count <= MAX_VERDICTS ||
           error_set(&study->task->error, ERROR_LIMIT,
                     "the study's areas, windows, dates and scenarios make more than %d figures; divide it",
                     MAX_VERDICTS);
}

static json_t *run_parsed_study(struct study *study, struct analysis_request *request)
{
    bool has_files = !json_is_false(json_object_get(request->params, "files"));
    double measured_progress = has_files ? 0.2 : 1;
    if (!allocate_test_values(study) || !study_build_scenarios(study) || !find_site(study))
        return NULL;
    add_import_warnings(study);
    if (!load_weather(study, request->payload) || !study_measure_windows(study, 0, measured_progress / 3) ||
        !study_measure_areas(study, measured_progress / 3, measured_progress))
        return NULL;
    study_judge(study);
    json_t *files =
        has_files ? report_create_files(study, measured_progress, &request->reply_payload) : json_array();
    if (!files)
        return NULL;
    json_t *result = study_results_to_json(study);
    json_object_set_new(result, "files", files);
    return result;
}

json_t *study_run(struct analysis_request *request)
{
    struct study study;
    bool parsed = study_parse_document(&study, json_object_get(request->params, "study"), request->view.scene,
                                       &request->task.error);
    study.task = &request->task;
    json_t *result = parsed ? run_parsed_study(&study, request) : NULL;
    study_clear(&study);
    return result;
}

static json_t *describe_scenario(const struct study_scenario *scenario)
{
    json_t *additions = json_array();
    for (size_t i = 0; i < scenario->addition_count; i++) {
        const struct study_addition *addition = &scenario->additions[i];
        const double *position = addition->position;
        json_array_append_new(additions,
                              json_pack("{ss ss so so}", "name", addition->name, "layer",
                                        addition->view_layer, "position",
                                        vector_to_json((double[]){position[0], 0 - position[2], position[1]}),
                                        "size", vector_to_json(addition->size)));
    }
    json_auto_t *view = view_to_json(&scenario->view);
    return json_pack("{ss s{sO sO} so}", "name", scenario->name, "view", "layers",
                     json_object_get(view, "layers"), "objects", json_object_get(view, "objects"),
                     "additions", additions);
}

json_t *study_resolve(struct analysis_request *request)
{
    struct study study;
    bool parsed = study_parse_scenarios(&study, json_object_get(request->params, "study"),
                                        request->view.scene, &request->task.error);
    study.task = &request->task;
    json_t *result = NULL;
    if (parsed && study_build_scenarios(&study)) {
        json_t *scenarios = json_array();
        for (size_t i = 0; i < study.scenario_count; i++)
            json_array_append_new(scenarios, describe_scenario(&study.scenarios[i]));
        result = json_pack("{so sO sO}", "scenarios", scenarios, "assumptions", study.assumptions, "warnings",
                           study.warnings);
    }
    study_clear(&study);
    return result;
}
