#include "common/view/view.h"

#include <glib.h>
#include <math.h>

#include "common/base/limits.h"
#include "common/protocol/jsonrpc.h"
#include "common/view/camera_fit.h"
#include "common/view/light_directions.h"
#include "common/view/view_schema.h"

#define MAX_COMPARISON_BYTES ((size_t)(6 * MIB))

static bool has_member(json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return value && !json_is_null(value);
}

static bool has_sun_angles(json_t *sun)
{
    return has_member(sun, "azimuth") || has_member(sun, "elevation");
}

/* sun.time and the sun angles are mutually exclusive: setting one resets the other. */
static bool normalize_sun(struct view *view, json_t *sun, struct error *error)
{
    if (has_sun_angles(sun) && has_member(sun, "time"))
        return error_set(error, ERROR_PARAMS,
                         "sun takes either sun.time or sun.azimuth and sun.elevation, not both");
    if (has_sun_angles(sun))
        view->sun.time = (struct datetime){0};
    if (has_member(sun, "time")) {
        struct view defaults;
        fields_set_defaults(view_fields, &defaults);
        view->sun.azimuth = defaults.sun.azimuth;
        view->sun.elevation = defaults.sun.elevation;
    }
    return true;
}

static size_t find_layer_index(const struct view *view, const char *name)
{
    size_t index = 0;
    while (index < view->layer_count && strcmp(view->layers[index].name, name) < 0)
        index++;
    return index;
}

static bool has_layer_at(const struct view *view, size_t index, const char *name)
{
    return index < view->layer_count && strcmp(view->layers[index].name, name) == 0;
}

static void remove_layer(struct view *view, const char *name)
{
    size_t index = find_layer_index(view, name);
    if (has_layer_at(view, index, name)) {
        view->layer_count--;
        memmove(&view->layers[index], &view->layers[index + 1],
                (view->layer_count - index) * sizeof *view->layers);
    }
}

static bool merge_layer(struct view *view, const char *name, json_t *patch, struct error *error)
{
    if (!field_is_valid_text(name, NAME_SIZE))
        return error_set(error, ERROR_PARAMS,
                         "a name in layers must have 1 to %d bytes and no control characters", NAME_SIZE - 1);
    size_t index = find_layer_index(view, name);
    if (!has_layer_at(view, index, name)) {
        if (view->layer_count == SCENE_MAX_LAYERS)
            return error_set(error, ERROR_PARAMS, "layers takes at most %u names", SCENE_MAX_LAYERS);
        view->layers = g_renew(struct view_layer, view->layers, view->layer_count + 1);
        struct view_layer *layer = &view->layers[index];
        memmove(layer + 1, layer, (view->layer_count++ - index) * sizeof *layer);
        *layer = (struct view_layer){0};
        g_strlcpy(layer->name, name, sizeof layer->name);
        fields_set_defaults(layer_fields, layer);
    }
    g_autofree char *path = g_strconcat("layers.", name, NULL);
    return fields_merge_patch(layer_fields, &view->layers[index], patch, path, error);
}

static bool merge_layers(struct view *view, json_t *layers, struct error *error)
{
    if (json_is_null(layers))
        view->layer_count = 0;
    else if (layers && !json_is_object(layers))
        return error_set(error, ERROR_PARAMS, "layers must be an object that maps layer names to settings");

    const char *name;
    json_t *patch;
    json_object_foreach(layers, name, patch)
    {
        if (json_is_null(patch)) /* remove first, to free capacity */
            remove_layer(view, name);
    }
    json_object_foreach(layers, name, patch)
    {
        if (!json_is_null(patch) && !merge_layer(view, name, patch, error))
            return false;
    }
    return true;
}

/* Deep copy that normalizes 2.0 to 2, so that a view round-trips through languages with one number type. */
static json_t *copy_value(json_t *value)
{
    if (!json_is_array(value))
        return json_is_number(value) ? number_to_json(json_number_value(value)) : json_deep_copy(value);
    json_t *array = json_array();
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(array, copy_value(json_array_get(value, i)));
    return array;
}

/* RFC 7386. Returns a new value, which shares only the unpatched members of `target`. */
static json_t *merge_patch(json_t *target, json_t *patch)
{
    if (!json_is_object(patch))
        return copy_value(patch);
    json_t *result = json_is_object(target) ? json_copy(target) : json_object();
    const char *name;
    json_t *value;
    json_object_foreach(patch, name, value)
    {
        if (json_is_null(value))
            json_object_del(result, name);
        else
            json_object_set_new(result, name, merge_patch(json_object_get(result, name), value));
    }
    return result;
}

static void remove_superseded_sun_fields(json_t *merged, json_t *patch)
{
    json_t *sun = json_object_get(patch, "sun"), *merged_sun = json_object_get(merged, "sun");
    if (has_sun_angles(sun) && !has_member(sun, "time"))
        json_object_del(merged_sun, "time");
    if (has_member(sun, "time") && !has_sun_angles(sun)) {
        json_object_del(merged_sun, "azimuth");
        json_object_del(merged_sun, "elevation");
    }
}

void view_update_json(json_t *target, json_t *patch)
{
    json_object_update_recursive(target, patch);
    remove_superseded_sun_fields(target, patch);
}

static bool merge_comparison_patch(struct view *view, json_t *compare, struct error *error)
{
    json_t *patch = json_is_null(compare) ? compare : json_object_get(compare, "with");
    if (!patch)
        return true;
    if (!json_is_null(patch) && !json_is_object(patch))
        return error_set(error, ERROR_PARAMS, "compare.with must be an object: a patch over this view");
    /* The patch is copied before it is validated. The largest valid one is about half this size. */
    if (jsonrpc_estimate_memory(patch, MAX_COMPARISON_BYTES) > MAX_COMPARISON_BYTES)
        return error_set(error, ERROR_PARAMS, "compare.with has more values than any view can have");
    json_t *with = json_is_null(patch) ? NULL : merge_patch(view->compare.with, patch);
    json_decref(view->compare.with);
    view->compare.with = with;

    remove_superseded_sun_fields(with, patch);
    return true;
}

static bool check_period(const struct view_period *period, struct error *error)
{
    if (!*period->start.text || !*period->end.text)
        return true;
    if (period->end.timestamp <= period->start.timestamp)
        return error_set(error, ERROR_PARAMS, "period.end must be later than period.start");
    double steps = sun_count_steps(period->start.timestamp, period->end.timestamp, 60 * period->step_minutes);
    if (steps > LIMIT_PERIOD_STEPS)
        return error_set(
            error, ERROR_PARAMS,
            "period has %.0f steps, and the limit is %d; shorten it or increase period.step_minutes", steps,
            LIMIT_PERIOD_STEPS);
    return true;
}

static bool check_added_layers(const struct view *view, struct error *error)
{
    size_t added = 0;
    for (size_t i = 0; i < view->layer_count; i++) {
        const struct view_layer *layer = &view->layers[i];
        if (!*layer->scene && (layer->up != FIELD_UNSET || !isnan(layer->unit)))
            return error_set(error, ERROR_PARAMS, "layers.%s.up and layers.%s.unit need layers.%s.scene",
                             layer->name, layer->name, layer->name);
        added += *layer->scene != '\0';
    }
    return added <= SCENE_KEY_MAX_ADDED_LAYERS ||
           error_set(error, ERROR_PARAMS, "layers may add at most %d scenes", SCENE_KEY_MAX_ADDED_LAYERS);
}

static void retain_object_lists(const struct view_objects *objects)
{
    json_incref(objects->hidden);
    json_incref(objects->hidden_classes);
    json_incref(objects->selected);
}

static void release_object_lists(struct view_objects *objects)
{
    json_decref(objects->hidden);
    json_decref(objects->hidden_classes);
    json_decref(objects->selected);
    *objects = (struct view_objects){0};
}

static bool apply_patch(struct view *view, json_t *patch, const char *default_scene, struct error *error)
{
    if (patch && !json_is_object(patch))
        return error_set(error, ERROR_PARAMS, "view must be an object");
    json_t *with = view->compare.with; /* saved because a group reset zeroes the pointer */
    struct view_objects previous_objects = view->objects;
    bool merged = fields_merge_patch(view_fields, view, patch, "", error);
    retain_object_lists(&view->objects);
    release_object_lists(&previous_objects);
    view->compare.with = with;
    if (!merged || !normalize_sun(view, json_object_get(patch, "sun"), error) ||
        !merge_layers(view, json_object_get(patch, "layers"), error) ||
        !merge_comparison_patch(view, json_object_get(patch, "compare"), error))
        return false;
    if (!*view->scene)
        g_strlcpy(view->scene, default_scene, sizeof view->scene);
    return camera_validate(&view->camera, "camera", error) &&
           camera_validate(&view->shadow.frozen, "shadow.frozen", error) &&
           check_period(&view->period, error) && check_added_layers(view, error);
}

/* Returns the first setting that must match in `view` and `other` but differs, or NULL. */
static const char *find_mismatched_setting(const struct view *view, const struct view *other)
{
    struct scene_key view_key, other_key;
    view_get_scene_key(view, &view_key);
    view_get_scene_key(other, &other_key);
    if (strcmp(view_key.scene, other_key.scene) != 0)
        return "scene";
    if (view_key.up != other_key.up || view_key.unit != other_key.unit)
        return "model";
    if (!scene_key_has_same_layers(&view_key, &other_key))
        return "a layer's scene (add the layer to the view itself, hidden, and show it here)";
    if (view->output != other->output)
        return "output";
    if (view->image.width != other->image.width || view->image.height != other->image.height)
        return "image.width or image.height";
    return NULL;
}

bool view_create_comparison(struct view *other, const struct view *view, struct error *error)
{
    view_copy(other, view);
    json_decref(other->compare.with);
    other->compare.with = NULL;
    other->compare.mode = COMPARE_NONE;

    const char *mismatch = NULL;
    if (json_object_get(view->compare.with, "compare"))
        error_set(error, ERROR_PARAMS, "compare.with cannot contain a nested compare");
    else if (!apply_patch(other, view->compare.with, view->scene, error))
        error_set(error, error->code, "in compare.with: %s", error->message);
    else if ((mismatch = find_mismatched_setting(view, other)))
        error_set(error, ERROR_PARAMS, "compare.with cannot change %s", mismatch);
    else
        return true;
    view_clear(other);
    return false;
}

static bool check_comparison(const struct view *view, struct error *error)
{
    bool is_sunlight =
        view->output == OUTPUT_COLOR || view->output == OUTPUT_SHADOW || output_is_accumulated(view->output);
    if (view->compare.mode == COMPARE_DIFFERENCE && !is_sunlight)
        return error_set(
            error, ERROR_PARAMS,
            "compare.mode difference needs output color, shadow, sun_hours, sky_view or irradiation");
    if (!view->compare.with)
        return true;
    struct view other;
    if (!view_create_comparison(&other, view, error))
        return false;
    view_clear(&other);
    return true;
}

bool view_merge_patch(struct view *view, const struct view *base, json_t *patch, const char *default_scene,
                      struct error *error)
{
    if (base) {
        view_copy(view, base);
    } else {
        *view = (struct view){0};
        fields_set_defaults(view_fields, view);
    }
    if (apply_patch(view, patch, default_scene, error) && check_comparison(view, error))
        return true;
    view_clear(view);
    return false;
}

void view_copy(struct view *copy, const struct view *view)
{
    *copy = *view;
    copy->layers = g_memdup2(view->layers, view->layer_count * sizeof *view->layers);
    retain_object_lists(&copy->objects);
    json_incref(copy->compare.with);
    for (size_t i = 0; i < G_N_ELEMENTS(copy->directions); i++)
        light_directions_ref(copy->directions[i]);
}

void view_clear(struct view *view)
{
    release_object_lists(&view->objects);
    g_clear_pointer(&view->layers, g_free);
    view->layer_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(view->directions); i++)
        light_directions_unref(g_steal_pointer(&view->directions[i]));
    json_decref(view->compare.with);
    view->compare.with = NULL;
}

bool view_is_equal(const struct view *a, const struct view *b)
{
    if (a->layer_count != b->layer_count || !fields_are_equal(view_fields, a, b))
        return false;
    for (size_t i = 0; i < a->layer_count; i++)
        if (strcmp(a->layers[i].name, b->layers[i].name) != 0 ||
            !fields_are_equal(layer_fields, &a->layers[i], &b->layers[i]))
            return false;
    return a->compare.with == b->compare.with || json_equal(a->compare.with, b->compare.with);
}

json_t *view_to_json(const struct view *view)
{
    json_t *json = fields_to_json(view_fields, view);
    if (*view->sun.time.text) {
        json_object_set_new(json_object_get(json, "sun"), "azimuth", json_null());
        json_object_set_new(json_object_get(json, "sun"), "elevation", json_null());
    }
    json_t *layers = json_object();
    for (size_t i = 0; i < view->layer_count; i++)
        json_object_set_new(layers, view->layers[i].name, fields_to_json(layer_fields, &view->layers[i]));
    json_object_set_new(json, "layers", layers);
    if (view->compare.with)
        json_object_set(json_object_get(json, "compare"), "with", view->compare.with);
    return json;
}

json_t *view_create_schema(void)
{
    json_t *schema = fields_create_schema(view_fields);
    json_t *sun =
        json_object_get(json_object_get(json_object_get(schema, "properties"), "sun"), "properties");
    /* Both are null in a view that has a time. */
    json_object_set_new(json_object_get(sun, "azimuth"), "type", json_pack("[s s]", "number", "null"));
    json_object_set_new(json_object_get(sun, "elevation"), "type", json_pack("[s s]", "number", "null"));
    return schema;
}

static enum up_axis convert_up_axis(int choice)
{
    return choice == FIELD_UNSET ? UP_AUTOMATIC : UP_Y + choice;
}

void view_get_scene_key(const struct view *view, struct scene_key *key)
{
    memset(key, 0, sizeof *key);
    g_strlcpy(key->scene, view->scene, sizeof key->scene);
    key->up = convert_up_axis(view->model.up);
    key->unit = isnan(view->model.unit) ? 0 : view->model.unit;
    for (size_t i = 0; i < view->layer_count; i++) {
        const struct view_layer *layer = &view->layers[i];
        if (*layer->scene) {
            struct added_layer *added = &key->added[key->added_count++];
            g_strlcpy(added->name, layer->name, sizeof added->name);
            g_strlcpy(added->scene, layer->scene, sizeof added->scene);
            added->up = convert_up_axis(layer->up);
            added->unit = isnan(layer->unit) ? 0 : layer->unit;
        }
    }
}
