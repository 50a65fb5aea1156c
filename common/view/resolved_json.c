#include <math.h>
#include <string.h>

#include "common/base/version.h"
#include "common/view/camera_model.h"
#include "common/view/resolve.h"
#include "common/view/view_schema.h"

/* Uses the schema of a view's camera, so that a client can submit the result unchanged. */
static json_t *camera_to_json(const struct camera *camera)
{
    struct view_camera input = {.fov = camera->fov,
                                .projection = camera->projection,
                                .height =
                                    camera->projection == PROJECTION_ORTHOGRAPHIC ? camera->height : NAN,
                                .surface = camera->surface};
    memcpy(input.position, camera->position, sizeof input.position);
    memcpy(input.target, camera->target, sizeof input.target);
    memcpy(input.up, camera->up, sizeof input.up);
    return fields_to_json(camera_fields, &input);
}

/* The camera's settings, and its matrices in OpenCV's convention as arrays of rows. */
static json_t *calibrated_camera_to_json(const struct render_params *params)
{
    const struct camera *camera = &params->camera;
    double focal_length = 1 / camera_compute_pixel_size(camera, params->height), axes[3][3];
    camera_compute_axes(camera, axes);
    json_t *world_from_camera = json_array();
    for (int i = 0; i < 3; i++) {
        json_t *row =
            vector_to_json((double[]){axes[AXIS_RIGHT][i], axes[AXIS_DOWN][i], axes[AXIS_FORWARD][i]});
        json_array_append_new(row, number_to_json(camera->position[i]));
        json_array_append_new(world_from_camera, row);
    }
    json_array_append_new(world_from_camera, json_pack("[iiii]", 0, 0, 0, 1));

    json_t *json = camera_to_json(camera);
    json_object_set_new(
        json, "intrinsics",
        json_pack("[oo[iii]]", vector_to_json((double[]){focal_length, 0, params->width / 2.0}),
                  vector_to_json((double[]){0, focal_length, params->height / 2.0}), 0, 0, 1));
    json_object_set_new(json, "world_from_camera", world_from_camera);
    return json;
}

static const char *get_shadow_choice_name(const char *name, int choice)
{
    const struct field_descriptor *descriptor = shadow_fields;
    while (strcmp(descriptor->name, name) != 0)
        descriptor++;
    return descriptor->choices[choice];
}

static json_t *shadow_to_json(const struct shadow_settings *shadow)
{
    return json_pack("{si ss ss ss so*}", "resolution", shadow->resolution, "fit",
                     get_shadow_choice_name("fit", shadow->fit), "moments",
                     get_shadow_choice_name("moments", shadow->moments), "filter",
                     get_shadow_choice_name("filter", shadow->filter), "frozen",
                     shadow->frozen ? camera_to_json(&shadow->frozen_camera) : NULL);
}

static json_t *layers_to_json(const struct view *view, const struct scene_metadata *metadata)
{
    json_t *layers = json_object();
    for (uint32_t i = 0; i < metadata->layer_count; i++) {
        double pivot[3];
        layer_get_pivot(&metadata->layers[i], pivot);
        json_t *layer = json_pack("{so}", "position", vector_to_json(pivot));
        double north_turn = layer_compute_north_turn(&metadata->layers[i], view, metadata);
        if (north_turn != 0)
            json_object_set_new(layer, "north_turn", number_to_json(north_turn));
        json_object_set_new(layers, metadata->layers[i].name, layer);
    }
    for (size_t i = 0; i < view->layer_count; i++)
        if (!isnan(view->layers[i].position[0]))
            json_object_set_new(json_object_get(layers, view->layers[i].name), "position",
                                vector_to_json(view->layers[i].position));
    return layers;
}

json_t *resolved_view_to_json(const struct resolved_view *resolved, const struct view *view,
                              const struct scene_metadata *metadata, const char *renderer)
{
    const struct render_params *params = &resolved->params;
    json_t *json = json_object();
    json_object_set_new(json, "camera", calibrated_camera_to_json(params));
    json_object_set_new(json, "sun",
                        json_pack("{so so}", "azimuth", number_to_json(params->sun.azimuth), "elevation",
                                  number_to_json(params->sun.elevation)));
    json_object_set_new(json, "site",
                        resolved->has_site ? fields_to_json(site_fields, &resolved->site) : json_null());
    json_object_set_new(json, "shadow", shadow_to_json(&params->shadow));
    json_object_set_new(
        json, "ground",
        json_pack("{sb so}", "visible", params->has_ground, "height", number_to_json(params->ground_height)));
    json_object_set_new(json, "layers", layers_to_json(view, metadata));
    if (output_is_scalar(params->output))
        json_object_set_new(json, "scale", color_scale_to_json(&resolved->scale));
    if (params->output == OUTPUT_SUN_HOURS)
        json_object_set_new(json, "period",
                            json_pack("{sI so}", "steps", (json_int_t)params->step_count, "daylight_hours",
                                      number_to_json(render_params_sum_daylight_hours(params))));
    json_object_set_new(json, "scene_hash", json_string(metadata->hash));
    json_object_set_new(json, "build", json_sprintf("%s+%s", shadecast_version, shadecast_build));
    json_object_set_new(json, "renderer", json_string(renderer));
    return json;
}
