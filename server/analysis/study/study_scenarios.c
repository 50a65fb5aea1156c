/* Builds the view of each scenario: hides what it removes, and stands what it adds on the ground. */
#include "common/base/dvec3.h"
#include "server/analysis/study/study.h"
#include "server/scene/scene_objects.h"

/* A model that reaches below its own zero by at most this part of its height has foundations or a basement.
 * One that reaches farther is centered on its origin. */
#define MAX_FOUNDATION_FRACTION 0.4
#define MIN_NOTED_HEIGHT 0.05   /* meters */
#define FOOTPRINT_FRACTION 0.96 /* keeps the samples out of adjoining buildings */
#define FOOTPRINT_SAMPLES 5     /* along each side */

/* Takes ownership of `patch`. */
static bool patch_view(struct view *view, json_t *patch, struct error *error)
{
    struct view patched;
    bool merged = view_merge_patch(&patched, view, patch, view->scene, error);
    json_decref(patch);
    if (merged) {
        view_clear(view);
        *view = patched;
    }
    return merged;
}

static bool rebuild_model(struct study *study, struct study_scenario *scenario)
{
    site_model_clear(&scenario->model);
    return site_model_init(&scenario->model, study->task, &scenario->view);
}

static bool remove_objects(struct study *study, struct study_scenario *scenario)
{
    struct error *error = &study->task->error;
    for (size_t i = 0; i < json_array_size(scenario->remove); i++) {
        const char *id = json_string_value(json_array_get(scenario->remove, i));
        if (!scene_find_object(study->task->scene, id ? id : "", error))
            return error_set(error, ERROR_PARAMS, "cannot remove an object: %s", error->message);
    }
    if (json_array_size(scenario->remove) == 0)
        return true;
    json_auto_t *view = view_to_json(&scenario->view);
    json_t *hidden = json_copy(scenario->remove);
    json_array_extend(hidden, json_object_get(json_object_get(view, "objects"), "hidden"));
    return patch_view(&scenario->view, json_pack("{s{so}}", "objects", "hidden", hidden), error);
}

static const struct view_layer *find_view_layer(const struct view *view, const char *name)
{
    const struct view_layer *layer = view->layers;
    while (strcmp(layer->name, name) != 0)
        layer++;
    return layer;
}

/* The bounds of a layer in its file's own coordinates. A scene moves an added model that is far from it. */
static struct bounds get_original_bounds(const struct scene *scene, uint32_t layer)
{
    struct bounds bounds = scene->metadata->layers[layer].bounds;
    const struct scene_model *model = scene->models;
    while (model < scene->models + scene->model_count && model->layer != layer)
        model++;
    if (scene->metadata->layers[layer].added && model < scene->models + scene->model_count) {
        dvec3_add_scaled(bounds.min, model->offset, -1, bounds.min);
        dvec3_add_scaled(bounds.max, model->offset, -1, bounds.max);
    }
    return bounds;
}

struct footprint_levels {
    struct ground_point center;
    double min_height;
    bool is_built_over;
};

static struct footprint_levels survey_footprint(const struct study_scenario *scenario,
                                                const struct study_addition *addition)
{
    struct ground_finder finder;
    ground_finder_init(&finder, &scenario->model);
    const double *position = addition->position;
    struct footprint_levels levels = {ground_find_level(&finder, position[0], position[2]), INFINITY, false};
    double angle = RADIANS(addition->turn + addition->north_turn);
    double sine = sin(angle), cosine = cos(angle);
    for (int row = 0; row < FOOTPRINT_SAMPLES; row++)
        for (int column = 0; column < FOOTPRINT_SAMPLES; column++) {
            double x = FOOTPRINT_FRACTION * addition->size[0] * (column / (FOOTPRINT_SAMPLES - 1.0) - 0.5);
            double z = FOOTPRINT_FRACTION * addition->size[1] * (row / (FOOTPRINT_SAMPLES - 1.0) - 0.5);
            struct ground_point point = ground_find_level(&finder, position[0] + cosine * x - sine * z,
                                                          position[2] + sine * x + cosine * z);
            levels.min_height = fmin(levels.min_height, point.sensor.position[1]);
            levels.is_built_over |= point.kind == GROUND_ROOF;
        }
    ground_finder_clear(&finder);
    return levels;
}

/* Sets the height of `position`. Returns how far the layer's lowest point is below it. */
static double stand_on_ground(struct study *study, const struct study_scenario *scenario,
                              struct study_addition *addition, double foundation_depth)
{
    struct footprint_levels levels = survey_footprint(scenario, addition);
    addition->position[1] = round_figure(levels.center.sensor.position[1], 2);
    if (levels.center.is_assumed)
        study_add_note(study->assumptions,
                       "The model has no ground beneath \"%s\", so its level of %.2f m is assumed %s.",
                       addition->name, addition->position[1],
                       site_model_describe_assumed_ground(&scenario->model));
    if (levels.is_built_over)
        study_add_note(study->warnings, "\"%s\" overlaps an existing building that %s does not remove.",
                       addition->name, study->scenario_count == 2 ? "the proposal" : scenario->name);
    if (!isnan(addition->box[0])) {
        /* On a slope a box is extended down, so that no light passes beneath it. */
        double gap = addition->position[1] - levels.min_height;
        return addition->height_offset == 0 && gap > MIN_NOTED_HEIGHT ? gap : 0;
    }
    if (foundation_depth > MIN_NOTED_HEIGHT)
        study_add_note(study->assumptions,
                       "Height 0 of the model %s is taken as its ground floor, so its lowest %.2f m are "
                       "below the ground.",
                       addition->name, foundation_depth);
    return foundation_depth;
}

static bool find_position(struct study *study, struct study_addition *addition,
                          const struct view_layer *layer, const struct bounds *original)
{
    const struct site_model *existing = &study->scenarios[0].model;
    struct error *error = &study->task->error;
    double *position = addition->position;
    if (addition->at)
        return site_model_check_position(existing, "the proposal", position[0], position[2], true, error);
    if (isnan(layer->position[0]))
        layer_get_pivot(&(struct layer_metadata){.bounds = *original}, position);
    else
        memcpy(position, layer->position, sizeof layer->position);
    if (site_model_is_near(existing, position[0], position[2]))
        return true;
    return error_set(
        error, ERROR_PARAMS,
        "the proposal %s has coordinates of its own, around easting %.0f and northing %.0f, far from the "
        "model; say where it stands with --at, or with at in the study",
        addition->name, position[0], 0 - position[2]);
}

/* Returns a new patch for the addition's layer, or NULL. */
static json_t *position_addition(struct study *study, const struct study_scenario *scenario,
                                 struct study_addition *addition)
{
    const struct scene *scene = study->task->scene;
    while (strcmp(scene->metadata->layers[addition->layer_index].name, addition->view_layer) != 0)
        addition->layer_index++;
    const struct view_layer *layer = find_view_layer(&study->view, addition->view_layer);
    struct bounds bounds = get_original_bounds(scene, addition->layer_index);
    double scale[3];
    for (int axis = 0; axis < 3; axis++) {
        int dimension = (const int[]){0, 2, 1}[axis]; /* the document's order is width, depth, height */
        scale[axis] = (isnan(addition->box[0]) ? 1 : addition->box[dimension]) *
                      (isnan(addition->scale[0]) ? layer->scale[axis] : addition->scale[dimension]);
        addition->size[dimension] = scale[axis] * (bounds.max[axis] - bounds.min[axis]);
    }
    addition->turn = isnan(addition->turn) ? layer->turn : addition->turn;
    addition->north_turn = layer_compute_north_turn(&scene->metadata->layers[addition->layer_index],
                                                    &study->view, scene->metadata);
    if (addition->north_turn != 0)
        study_add_note(study->assumptions,
                       "The model %s states its true north, so it is first turned %.1f° %sclockwise to agree "
                       "with the site's.",
                       addition->name, fabs(addition->north_turn), addition->north_turn < 0 ? "anti" : "");
    if (!find_position(study, addition, layer, &bounds))
        return NULL;

    double depth = 0;
    if (isnan(addition->position[1])) {
        double foundation_depth = -bounds.min[1] * scale[1];
        bool has_foundations =
            foundation_depth > 0 && foundation_depth <= MAX_FOUNDATION_FRACTION * addition->size[2];
        depth = stand_on_ground(study, scenario, addition, has_foundations ? foundation_depth : 0);
    }
    if (isnan(addition->box[0]))
        addition->size[2] -= depth;
    else
        scale[1] *= 1 + depth / addition->size[2];
    addition->position[1] += addition->height_offset;
    const double *position = addition->position;
    return json_pack("{sb so so so}", "visible", true, "position",
                     vector_to_json((double[]){position[0], position[1] - depth, position[2]}), "scale",
                     vector_to_json(scale), "turn", number_to_json(addition->turn));
}

static bool build_scenario(struct study *study, struct study_scenario *scenario)
{
    view_copy(&scenario->view, &study->view);
    if (!remove_objects(study, scenario) || !rebuild_model(study, scenario))
        return false;
    json_auto_t *layers = json_object();
    for (size_t i = 0; i < scenario->addition_count; i++) {
        struct study_addition *addition = &scenario->additions[i];
        if (json_object_set_new(layers, addition->view_layer, position_addition(study, scenario, addition)) !=
            0)
            return false;
    }
    if (!ray_scene_check(scenario->model.rays, &study->task->error))
        return false;
    return scenario->addition_count == 0 ||
           (patch_view(&scenario->view, json_pack("{sO}", "layers", layers), &study->task->error) &&
            rebuild_model(study, scenario));
}

bool study_build_scenarios(struct study *study)
{
    for (size_t i = 0; i < study->scenario_count; i++)
        if (!build_scenario(study, &study->scenarios[i]))
            return false;
    return true;
}
