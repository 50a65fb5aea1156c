/* Parses a study document, apart from its dates. */
#include <math.h>

#include "common/base/limits.h"
#include "common/view/view_schema.h"
#include "server/analysis/request.h"
#include "server/analysis/study/study.h"

#define MAX_PROPOSALS 32
#define MIN_PLAN_WIDTH 400

#define OWNER struct study_plans
#define FIELD(member, kind) DESCRIBE_FIELD(OWNER, member, kind)
#define JSON(member) DESCRIBE_JSON(OWNER, member)
#define POSITION(member) FIELD(member, FIELD_VECTOR), .min = -WORLD_LIMIT, .max = WORLD_LIMIT
static const struct field_descriptor plans_fields[] = {
    {POSITION(frame), .automatic = true},
    {FIELD(width, FIELD_INT), .min = MIN_PLAN_WIDTH, .max = LIMIT_IMAGE_SIDE, .default_value = 1600},
    {FIELD(roofs, FIELD_BOOL)},
    {0},
};
#undef OWNER

#define OWNER struct study_document
static const struct field_descriptor document_fields[] = {
    {FIELD(version, FIELD_INT), .required = true, .min = STUDY_VERSION, .max = STUDY_VERSION},
    {FIELD(title, FIELD_TEXT)},
    {FIELD(author, FIELD_TEXT)},
    {JSON(view)},
    {FIELD(zone, FIELD_TEXT)},
    {JSON(dates)},
    {JSON(times)},
    {JSON(time_range)},
    {JSON(standard)},
    {FIELD(hours, FIELD_NUMBER), .max = 24, .default_value = 2},
    {FIELD(share, FIELD_NUMBER), .max = 100, .default_value = 50},
    {FIELD(weather, FIELD_TEXT)},
    {JSON(scenarios)},
    {JSON(areas)},
    {JSON(windows)},
    {FIELD(plans, FIELD_GROUP), .members = plans_fields},
    {0},
};
#undef OWNER

#define OWNER struct study_scenario
static const struct field_descriptor scenario_fields[] = {
    {FIELD(name, FIELD_TEXT)}, {JSON(remove)}, {JSON(add)}, {0}};
#undef OWNER

#define OWNER struct study_addition
static const struct field_descriptor addition_fields[] = {
    {FIELD(name, FIELD_TEXT)},
    {FIELD(box, FIELD_VECTOR), .automatic = true, .min = 1e-3, .max = 1e5},
    {FIELD(scene, FIELD_TEXT)},
    {FIELD(layer, FIELD_TEXT)},
    {FIELD(unit, FIELD_NUMBER), .automatic = true, .min = 1e-6, .max = 1e6},
    {FIELD(up, FIELD_CHOICE), .automatic = true, .choices = (const char *const[]){"y", "z", NULL}},
    {FIELD(scale, FIELD_VECTOR), .automatic = true, .min = 1e-6, .max = 1e6},
    {JSON(at)},
    {FIELD(height_offset, FIELD_NUMBER), .min = -1e5, .max = 1e5},
    {FIELD(turn, FIELD_NUMBER), .automatic = true, .min = -720, .max = 720},
    {0},
};
#undef OWNER

#define OWNER struct study_area
static const struct field_descriptor area_fields[] = {
    {FIELD(name, FIELD_TEXT)}, {JSON(rings), .required = true}, {0}};
#undef OWNER

#define OWNER struct study_window
static const struct field_descriptor window_fields[] = {
    {FIELD(name, FIELD_TEXT)},
    {POSITION(position), .required = true},
    {FIELD(azimuth, FIELD_NUMBER), .automatic = true, .min = -360, .max = 360},
    {0},
};
#undef OWNER

static bool parse_position(struct study_addition *addition)
{
    double *position = addition->position, northing = NAN;
    position[0] = position[1] = NAN;
    bool is_valid = !addition->at || json_unpack(addition->at, "[FF!]", &position[0], &northing) == 0 ||
                    json_unpack(addition->at, "[FFF!]", &position[0], &northing, &position[1]) == 0;
    position[2] = 0 - northing;
    return is_valid && !(fmax(fmax(fabs(position[0]), fabs(position[1])), fabs(position[2])) > WORLD_LIMIT);
}

/* Generates a name that neither of two objects of layers has. */
static void generate_layer_name(char name[NAME_SIZE], const json_t *layers, const json_t *existing_layers)
{
    size_t number = 0;
    do
        g_snprintf(name, NAME_SIZE, "study addition %zu", ++number);
    while (json_object_get(layers, name) || json_object_get(existing_layers, name));
}

/* Adds the addition's layer, hidden, to the view patch `layers`. */
static bool parse_addition(struct study_addition *addition, json_t *json, const char *path, json_t *layers,
                           const json_t *existing_layers, struct error *error)
{
    if (!study_parse_object(addition_fields, addition, json, path, error))
        return false;
    bool is_box = !isnan(addition->box[0]);
    if (is_box + !!*addition->scene + !!*addition->layer != 1)
        return error_set(error, ERROR_PARAMS, "%s needs exactly one of box, scene and layer", path);
    if (!parse_position(addition) || (is_box && !addition->at))
        return error_set(error, ERROR_PARAMS,
                         "%s.at must be [easting, northing] or [easting, northing, height] in metres", path);
    if (!*addition->scene && (!isnan(addition->unit) || addition->up != FIELD_UNSET))
        return error_set(error, ERROR_PARAMS, "%s: unit and up apply only to a scene", path);

    if (*addition->layer)
        g_strlcpy(addition->view_layer, addition->layer, NAME_SIZE);
    else
        generate_layer_name(addition->view_layer, layers, existing_layers);
    if (!*addition->name)
        g_strlcpy(addition->name,
                  is_box             ? "A plain box"
                  : *addition->layer ? addition->layer
                                     : addition->scene,
                  NAME_SIZE);
    json_object_set_new(layers, addition->view_layer,
                        json_pack("{sb ss* so* ss*}", "visible", false, "scene",
                                  is_box             ? "box"
                                  : *addition->scene ? addition->scene
                                                     : NULL,
                                  "unit", isnan(addition->unit) ? NULL : json_real(addition->unit), "up",
                                  addition->up == FIELD_UNSET ? NULL
                                  : addition->up              ? "z"
                                                              : "y"));
    return true;
}

static bool parse_scenario(struct study *study, size_t index, json_t *layers, struct error *error)
{
    struct study_scenario *scenario = &study->scenarios[index + 1];
    g_autofree char *path = g_strdup_printf("scenarios[%zu]", index);
    g_autofree char *add_path = g_strconcat(path, ".add", NULL),
                    *remove_path = g_strconcat(path, ".remove", NULL);
    if (!study_parse_object(scenario_fields, scenario, json_array_get(study->document.scenarios, index), path,
                            error) ||
        !study_check_array(scenario->add, add_path, SCENE_KEY_MAX_ADDED_LAYERS, error) ||
        !study_check_array(scenario->remove, remove_path, SIZE_MAX, error))
        return false;
    if (!*scenario->name)
        g_snprintf(scenario->name, NAME_SIZE, study->scenario_count == 2 ? "Proposed" : "Proposal %zu",
                   index + 1);
    for (size_t i = 0; i <= index; i++)
        if (strcmp(study->scenarios[i].name, scenario->name) == 0)
            return error_set(error, ERROR_PARAMS, "%s: another scenario is already named \"%s\"", path,
                             scenario->name);
    scenario->addition_count = json_array_size(scenario->add);
    scenario->additions = g_new0(struct study_addition, scenario->addition_count);
    for (size_t i = 0; i < scenario->addition_count; i++) {
        g_autofree char *addition_path = g_strdup_printf("%s[%zu]", add_path, i);
        if (!parse_addition(&scenario->additions[i], json_array_get(scenario->add, i), addition_path, layers,
                            json_object_get(study->document.view, "layers"), error))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (g_str_equal(scenario->additions[earlier].view_layer, scenario->additions[i].view_layer))
                return error_set(error, ERROR_PARAMS,
                                 "%s: the scenario already adds the layer \"%s\"; for a second copy, add its "
                                 "model as a scene",
                                 addition_path, scenario->additions[i].layer);
    }
    return true;
}

/* Resets the settings that only shape a picture, so that a view copied from the page can be used whole. */
static bool parse_view(struct study *study, json_t *layers, const char *default_scene, struct error *error)
{
    json_auto_t *patch = json_pack("{sn sn sn sn sn s{sn sn} sO}", "output", "camera", "image", "compare",
                                   "sun", "period", "start", "end", "layers", layers);
    struct view base;
    if (!view_merge_patch(&base, NULL, study->document.view, default_scene, error))
        return error_set(error, error->code, "view: %s", error->message);
    struct view view;
    bool merged = view_merge_patch(&view, &base, patch, default_scene, error);
    view_clear(&base);
    if (merged)
        study->view = view;
    return merged;
}

bool study_parse_scenarios(struct study *study, json_t *json, const char *default_scene, struct error *error)
{
    *study = (struct study){.json = json,
                            .dates = g_array_new(FALSE, FALSE, sizeof(struct study_date)),
                            .tests = g_array_new(FALSE, FALSE, sizeof(struct study_test)),
                            .verdicts = g_array_new(FALSE, FALSE, sizeof(struct study_verdict)),
                            .assumptions = json_array(),
                            .warnings = json_array()};
    if (json_number_value(json_object_get(json, "version")) > STUDY_VERSION)
        return error_set(error, ERROR_PARAMS,
                         "the study has version %g, from a newer shadecast; this one reads version %d",
                         json_number_value(json_object_get(json, "version")), STUDY_VERSION);
    if (!study_parse_object(document_fields, &study->document, json, "study", error) ||
        !study_check_array(study->document.scenarios, "scenarios", MAX_PROPOSALS, error))
        return false;
    if (study->document.plans.frame[2] <= 0)
        return error_set(error, ERROR_PARAMS,
                         "plans.frame must be [easting, northing, width], with a width above 0");
    study->scenario_count = 1 + json_array_size(study->document.scenarios);
    study->scenarios = g_new0(struct study_scenario, study->scenario_count);
    g_strlcpy(study->scenarios[0].name, "Existing", NAME_SIZE);
    json_auto_t *layers = json_object();
    for (size_t i = 0; i + 1 < study->scenario_count; i++)
        if (!parse_scenario(study, i, layers, error))
            return false;
    return parse_view(study, layers, default_scene, error);
}

static bool parse_areas(struct study *study, struct error *error)
{
    if (!study_check_array(study->document.areas, "areas", LIMIT_STUDY_AREAS, error))
        return false;
    study->area_count = json_array_size(study->document.areas);
    study->areas = g_new0(struct study_area, study->area_count);
    for (size_t i = 0; i < study->area_count; i++) {
        struct study_area *area = &study->areas[i];
        g_autofree char *path = g_strdup_printf("areas[%zu]", i);
        if (!study_parse_object(area_fields, area, json_array_get(study->document.areas, i), path, error))
            return false;
        if (!*area->name)
            g_snprintf(area->name, NAME_SIZE, "Area %zu", i + 1);
        if (!polygon_parse_rings(&area->polygon, area->rings, true, error))
            return error_set(error, error->code, "area %s: %s", area->name, error->message);
    }
    return true;
}

static bool parse_windows(struct study *study, struct error *error)
{
    if (!study_check_array(study->document.windows, "windows", LIMIT_STUDY_WINDOWS, error))
        return false;
    study->window_count = json_array_size(study->document.windows);
    study->windows = g_new0(struct study_window, study->window_count);
    for (size_t i = 0; i < study->window_count; i++) {
        struct study_window *window = &study->windows[i];
        g_autofree char *path = g_strdup_printf("windows[%zu]", i);
        if (!study_parse_object(window_fields, window, json_array_get(study->document.windows, i), path,
                                error))
            return false;
        if (!*window->name)
            g_snprintf(window->name, NAME_SIZE, "Window %zu", i + 1);
    }
    return true;
}

bool study_parse_document(struct study *study, json_t *json, const char *default_scene, struct error *error)
{
    if (!study_parse_scenarios(study, json, default_scene, error))
        return false;
    struct study_document *document = &study->document;
    if (!*document->title)
        g_snprintf(document->title, sizeof document->title, "Sun study of %s", study->view.scene);
    if (!*document->weather)
        g_strlcpy(document->weather, study->view.weather, sizeof document->weather);
    if (!document->standard)
        standard_init_plain(&study->standard, document->hours, document->share);
    else if (!standard_parse(&study->standard, document->standard, error))
        return false;
    return parse_areas(study, error) && parse_windows(study, error) && study_parse_calendar(study, error);
}

void study_add_note(json_t *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_auto_t *note = json_vsprintf(format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_equal(json_array_get(notes, i), note))
            return;
    json_array_append(notes, note);
}

void study_clear(struct study *study)
{
    for (size_t i = 0; i < study->area_count; i++) {
        struct study_area *area = &study->areas[i];
        for (size_t n = 0; area->results && n < study->dates->len * study->scenario_count; n++)
            g_clear_pointer(&area->results[n].added_shadow, g_array_unref);
        g_free(area->results);
        polygon_clear(&area->polygon);
    }
    for (size_t i = 0; i < study->scenario_count; i++) {
        site_model_clear(&study->scenarios[i].model);
        view_clear(&study->scenarios[i].view);
        g_free(study->scenarios[i].additions);
    }
    for (guint i = 0; i < study->tests->len; i++)
        g_free(study_get_test(study, i)->values);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        g_free(study->window_values[metric]);
    g_free(study->window_hours);
    g_free(study->weather);
    g_free(study->windows);
    g_free(study->areas);
    g_free(study->scenarios);
    g_array_unref(study->dates);
    g_array_unref(study->tests);
    g_array_unref(study->verdicts);
    json_decref(study->standard.json);
    json_decref(study->assumptions);
    json_decref(study->warnings);
    g_clear_pointer(&study->zone, g_time_zone_unref);
    view_clear(&study->view);
}
