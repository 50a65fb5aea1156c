#include "common/view/resolve.h"

#include <glib.h>

#include "common/base/dvec3.h"
#include "common/view/camera_fit.h"
#include "common/view/sun.h"
#include "common/view/true_north.h"

#define MAX_SMALL_SCENE_TRIANGLES 500000

static double get_number_or_default(double input, double fallback)
{
    return isnan(input) ? fallback : input;
}

static int get_choice_or_default(int choice, int fallback)
{
    return choice == FIELD_UNSET ? fallback : choice;
}

/* Returns false if neither `view` nor `metadata` has a latitude and longitude. */
static bool find_site(struct site *site, const struct view *view, const struct scene_metadata *metadata)
{
    struct site scene_site =
        metadata->has_site ? metadata->site : (struct site){NAN, NAN, metadata->site.north};
    site->latitude = get_number_or_default(view->site.latitude, scene_site.latitude);
    site->longitude = get_number_or_default(view->site.longitude, scene_site.longitude);
    site->north = get_number_or_default(view->site.north, scene_site.north);
    return !isnan(site->latitude) && !isnan(site->longitude);
}

static bool resolve_sun(struct render_params *params, const struct view *view,
                        const struct scene_metadata *metadata, struct error *error)
{
    bool has_time = *view->sun.time.text, is_sun_hours = view->output == OUTPUT_SUN_HOURS;
    if (is_sun_hours && (!*view->period.start.text || !*view->period.end.text))
        return error_set(error, ERROR_PARAMS,
                         "output sun_hours needs period.start and period.end, as RFC 3339 times");
    if (view->output == OUTPUT_IRRADIATION && !*view->weather)
        return error_set(
            error, ERROR_PARAMS,
            "output irradiation needs weather, the name of a file stored with PUT /weather/NAME.epw");
    struct site site;
    if (!find_site(&site, view, metadata) && (has_time || is_sun_hours))
        return error_set(
            error, ERROR_PARAMS,
            "%s needs site.latitude and site.longitude, because the scene %s is not georeferenced",
            is_sun_hours ? "output sun_hours" : "sun.time", view->scene);
    params->sun = has_time ? sun_compute_model_position(view->sun.time.timestamp, &site)
                           : (struct sun_angles){sun_wrap_azimuth(view->sun.azimuth), view->sun.elevation};
    params->sun_diameter = view->sun.diameter;
    return true;
}

static struct shadow_settings resolve_shadow(const struct view_shadow *input)
{
    bool thesis = input->preset == PRESET_THESIS;
    return (struct shadow_settings){
        .technique = input->technique,
        .split = input->split,
        .cascades = input->cascades,
        .resolution = input->resolution,
        .fit = get_choice_or_default(input->fit, thesis ? FIT_FRUSTUM : FIT_VISIBLE),
        .moments = get_choice_or_default(input->moments, thesis ? MOMENTS_CLASSIC : MOMENTS_EXPONENTIAL),
        .filter = get_choice_or_default(input->filter, thesis ? FILTER_FIXED : FILTER_CONTACT),
        .edges = input->edges,
        .blur = input->blur,
        .bleed = input->bleed,
        .anisotropy = input->anisotropy,
        .overlap = input->overlap,
        .lambda = input->lambda,
        .bias = input->bias,
        .frozen = input->frozen.is_set,
    };
}

/* With exact edges the maps only find umbras and filter wide penumbras, so a texel for each pixel, summed
 * over four cascades, is enough. They need more for alpha-tested casters, whose shadows come from the maps
 * alone, and for a finer level of detail, which would overfill the caster grid. */
static int get_default_map_resolution(const struct render_params *params,
                                      const struct scene_metadata *metadata)
{
    if (!render_params_has_exact_edges(params))
        return 2048;
    double min_resolution =
        sqrt(fmax((double)params->width * params->height, render_params_count_exact_triangles(params))) / 2 *
        (metadata->has_masked_materials ? 2 : 1) / fmax(fmin(params->lod_error, 1), 0.125);
    int resolution = 256;
    while (resolution < 2048 && resolution < min_resolution)
        resolution *= 2;
    return resolution;
}

void layer_get_pivot(const struct layer_metadata *layer, double pivot[3])
{
    for (int axis = 0; axis < 3; axis++)
        pivot[axis] = (layer->bounds.min[axis] + layer->bounds.max[axis]) / 2;
    pivot[1] = layer->bounds.min[1];
}

double layer_compute_north_turn(const struct layer_metadata *layer, const struct view *view,
                                const struct scene_metadata *metadata)
{
    return true_north_compute_turn(&layer->north,
                                   get_number_or_default(view->site.north, metadata->site.north));
}

static void compute_layer_transform(struct layer_transform *transform, const struct view_layer *input,
                                    const struct layer_metadata *layer, const double origin[3],
                                    double north_turn)
{
    double pivot[3], local_pivot[3];
    layer_get_pivot(layer, pivot);
    dvec3_add_scaled(pivot, origin, -1, local_pivot);

    /* Linear part: scale along the layer's axes, then rotate clockwise about Y. */
    double angle = RADIANS(input->turn + north_turn);
    double sine = sin(angle), cosine = cos(angle);
    double rows[3][3] = {{cosine, 0, -sine}, {0, 1, 0}, {sine, 0, cosine}};

    transform->visible = input->visible;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            rows[row][column] *= input->scale[column];
            transform->moved_from_local[row][column] = (float)rows[row][column];
        }
        /* Translation: maps the pivot to the requested position, in local space. */
        double position = get_number_or_default(input->position[row], pivot[row]) - origin[row];
        transform->moved_from_local[row][3] = (float)(position - dvec3_dot(rows[row], local_pivot));
    }
}

static bool reject_unknown_layer(const struct view *view, const char *name,
                                 const struct scene_metadata *metadata, struct error *error)
{
    g_autoptr(GString) names = g_string_new("");
    for (uint32_t i = 0; i < metadata->layer_count; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", metadata->layers[i].name);
    return error_set(error, ERROR_PARAMS, "layers.%s is not a layer of the scene %s, which has: %s", name,
                     view->scene, names->str);
}

static bool resolve_layers(struct render_params *params, const struct view *view,
                           const struct scene_metadata *metadata, struct error *error)
{
    for (uint32_t i = 0; i < metadata->layer_count; i++)
        params->layers[i] = (struct layer_transform){true, {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    for (size_t n = 0; n < view->layer_count; n++) {
        const struct view_layer *input = &view->layers[n];
        uint32_t i = 0;
        while (i < metadata->layer_count && strcmp(metadata->layers[i].name, input->name) != 0)
            i++;
        if (i == metadata->layer_count)
            return reject_unknown_layer(view, input->name, metadata, error);
        compute_layer_transform(&params->layers[i], input, &metadata->layers[i], metadata->origin,
                                layer_compute_north_turn(&metadata->layers[i], view, metadata));
    }
    return true;
}

struct direction_key view_get_direction_key(const struct view *view, enum render_output output,
                                            const struct scene_metadata *metadata)
{
    struct direction_key key = {.output = output};
    if (output != OUTPUT_SUN_HOURS && output != OUTPUT_IRRADIATION)
        return key;
    const struct view_period *period = &view->period;
    key.period = (struct sun_period){*period->start.text ? period->start.timestamp : NAN,
                                     *period->end.text ? period->end.timestamp : NAN,
                                     60 * period->step_minutes, period->min_elevation};
    find_site(&key.site, view, metadata);
    if (output == OUTPUT_IRRADIATION)
        g_strlcpy(key.weather, view->weather, sizeof key.weather);
    return key;
}

size_t view_list_direction_keys(const struct view *view, const struct scene_metadata *metadata,
                                struct direction_key keys[2])
{
    if (!output_is_accumulated(view->output))
        return 0;
    keys[0] = view_get_direction_key(view, view->output, metadata);
    struct view other;
    struct error error;
    if (view->compare.mode == COMPARE_NONE || !view_create_comparison(&other, view, &error))
        return 1;
    keys[1] = view_get_direction_key(&other, view->output, metadata);
    view_clear(&other);
    return direction_key_is_equal(&keys[0], &keys[1]) ? 1 : 2;
}

struct light_directions *view_find_directions(const struct view *view, const struct direction_key *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(view->directions); i++)
        if (view->directions[i] && direction_key_is_equal(&view->directions[i]->key, key))
            return view->directions[i];
    return NULL;
}

static bool resolve_steps(struct render_params *params, const struct view *view,
                          const struct scene_metadata *metadata, struct error *error)
{
    struct direction_key key = view_get_direction_key(view, view->output, metadata);
    const struct light_directions *directions = view_find_directions(view, &key);
    if (directions) {
        params->step_count = directions->step_count;
        params->steps = g_memdup2(directions->steps, params->step_count * sizeof *params->steps);
        return true;
    }
    if (view->output == OUTPUT_IRRADIATION)
        return error_set(error, ERROR_BUSY, "the weather %s is not loaded for this site; set the view again",
                         view->weather);
    params->steps = direction_key_compute_steps(&key, &params->step_count);
    return true;
}

static void append_object_copies(GArray *indices, const struct scene_metadata *metadata, uint32_t index)
{
    uint32_t copy = index;
    do {
        g_array_append_val(indices, copy);
        copy = metadata->get_next_copy ? metadata->get_next_copy(metadata, copy) : index;
    } while (copy != index);
}

/* Fills `set` unless it is NULL. */
static bool resolve_object_ids(struct object_set *set, const json_t *ids, const char *field,
                               const struct scene_metadata *metadata, struct error *error)
{
    g_autoptr(GArray) indices = set ? g_array_new(FALSE, FALSE, sizeof(uint32_t)) : NULL;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        uint32_t index = metadata->find_object(metadata, id, error);
        if (index == 0)
            return error_set(error, ERROR_PARAMS, "%s[%zu]: %s", field, i, error->message);
        if (set)
            append_object_copies(indices, metadata, index);
    }
    if (set) {
        set->indices = g_array_steal(indices, &set->count);
        object_set_normalize(set);
    }
    return true;
}

/* Only validates if `filter` is NULL. */
static bool resolve_objects(struct object_filter *filter, const struct view *view,
                            const struct scene_metadata *metadata, struct error *error)
{
    const struct view_objects *objects = &view->objects;
    for (size_t i = 0; filter && i < json_array_size(objects->hidden_classes); i++) {
        const char *name = json_string_value(json_array_get(objects->hidden_classes, i));
        for (int object_class = 0; object_class < OBJECT_CLASS_COUNT; object_class++)
            filter->hidden_classes |= (uint32_t)g_str_equal(name, object_class_names[object_class])
                                      << object_class;
    }
    return resolve_object_ids(filter ? &filter->hidden : NULL, objects->hidden, "objects.hidden", metadata,
                              error) &&
           resolve_object_ids(filter ? &filter->selected : NULL, objects->selected, "objects.selected",
                              metadata, error);
}

static uint32_t count_small_scene_triangles(const struct scene_metadata *metadata)
{
    uint64_t triangle_count = 0;
    for (uint32_t i = 0; i < metadata->layer_count; i++)
        triangle_count += metadata->layers[i].triangle_count;
    return triangle_count <= MAX_SMALL_SCENE_TRIANGLES ? (uint32_t)triangle_count : 0;
}

static bool resolve_render_params(struct render_params *params, const struct view *view,
                                  const struct scene_metadata *metadata, bool with_steps, struct error *error)
{
    *params = (struct render_params){
        .output = view->output,
        .width = view->image.width,
        .height = view->image.height,
        .samples = view->image.samples,
        .shadow = resolve_shadow(&view->shadow),
        .lod_error = view->lod.error,
        .small_scene_triangle_count = count_small_scene_triangles(metadata),
        .has_ground = get_choice_or_default(view->ground.visible, !metadata->has_ground),
        .ground_height = get_number_or_default(view->ground.height, metadata->ground_height),
    };
    params->has_ground_relief = params->has_ground && isnan(view->ground.height) && metadata->ground_relief;
    if (params->shadow.resolution == FIELD_UNSET)
        params->shadow.resolution = get_default_map_resolution(params, metadata);
    double aspect = (double)params->width / params->height;
    if (!camera_resolve(&params->camera, &view->camera, &metadata->bulk_bounds, aspect, "camera", error) ||
        !resolve_sun(params, view, metadata, error) || !resolve_layers(params, view, metadata, error) ||
        !resolve_objects(with_steps ? &params->objects : NULL, view, metadata, error))
        return false;
    if (params->shadow.frozen && !camera_resolve(&params->shadow.frozen_camera, &view->shadow.frozen,
                                                 &metadata->bulk_bounds, aspect, "shadow.frozen", error))
        return false;

    return !with_steps || !output_is_accumulated(view->output) ||
           resolve_steps(params, view, metadata, error);
}

static bool resolve_comparison(struct comparison *comparison, const struct view *view,
                               const struct scene_metadata *metadata, bool with_steps, struct error *error)
{
    *comparison = (struct comparison){.mode = view->compare.mode, .divider = view->compare.divider};
    if (comparison->mode == COMPARE_NONE)
        return true;
    struct view other;
    if (!view_create_comparison(&other, view, error))
        return false;
    bool resolved = resolve_render_params(&comparison->other, &other, metadata, with_steps, error);
    view_clear(&other);
    return resolved || error_set(error, error->code, "in compare.with: %s", error->message);
}

double render_params_sum_daylight_hours(const struct render_params *params)
{
    double hours = 0;
    for (size_t i = 0; i < params->step_count; i++)
        hours += params->steps[i].hours;
    return hours;
}

/* The irradiation of an unshaded surface that faces the weighted mean of the directions. */
static double estimate_max_irradiation(const struct render_params *params)
{
    double normal[3] = {0, 0, 0}, direction[3], irradiation = 0;
    for (size_t i = 0; i < params->step_count; i++) {
        sun_get_direction(params->steps[i].sun, direction);
        dvec3_add_scaled(normal, direction, params->steps[i].hours, normal);
    }
    dvec3_normalize(normal);
    for (size_t i = 0; i < params->step_count; i++) {
        sun_get_direction(params->steps[i].sun, direction);
        irradiation += params->steps[i].hours * fmax(dvec3_dot(normal, direction), 0);
    }
    return irradiation;
}

static struct color_scale select_color_scale(const struct resolved_view *resolved, const struct view *view,
                                             const struct scene_metadata *metadata)
{
    struct color_scale scale = {RAMP_GRAY, 0, 1, ""};
    if (view->output == OUTPUT_DEPTH) {
        double max_distance =
            bounds_get_max_distance(&metadata->bulk_bounds, resolved->params.camera.position);
        scale = (struct color_scale){RAMP_DEPTH, 0, fmax(max_distance, 1e-3), "m"};
    } else if (view->output == OUTPUT_SUN_HOURS) {
        double hours = fmax(render_params_sum_daylight_hours(&resolved->params),
                            render_params_sum_daylight_hours(&resolved->comparison.other));
        scale = (struct color_scale){RAMP_HEAT, 0, fmax(ceil(hours - 1e-6), 1), "h"};
    } else if (view->output == OUTPUT_SKY_VIEW) {
        scale = (struct color_scale){RAMP_HEAT, 0, 1, ""};
    } else if (view->output == OUTPUT_IRRADIATION) {
        double high = fmax(fmax(estimate_max_irradiation(&resolved->params),
                                estimate_max_irradiation(&resolved->comparison.other)),
                           0.1);
        double unit = pow(10, floor(log10(high)) - 1); /* two significant digits */
        scale = (struct color_scale){RAMP_HEAT, 0, ceil(high / unit) * unit, "kWh/m²"};
    }
    scale.high = get_number_or_default(view->image.range, scale.high);
    if (view->compare.mode == COMPARE_DIFFERENCE) {
        scale.ramp = RAMP_DIVERGING;
        scale.low = -scale.high;
    }
    return scale;
}

bool view_validate(const struct view *view, const struct scene_metadata *metadata, struct error *error)
{
    struct resolved_view unused;
    return resolve_render_params(&unused.params, view, metadata, false, error) &&
           resolve_comparison(&unused.comparison, view, metadata, false, error);
}

bool view_resolve(struct resolved_view *resolved, const struct view *view,
                  const struct scene_metadata *metadata, struct error *error)
{
    memset(resolved, 0, sizeof *resolved);
    if (!resolve_render_params(&resolved->params, view, metadata, true, error) ||
        !resolve_comparison(&resolved->comparison, view, metadata, true, error)) {
        resolved_view_clear(resolved);
        return false;
    }
    resolved->has_site = find_site(&resolved->site, view, metadata);
    resolved->scale = select_color_scale(resolved, view, metadata);
    return true;
}

void resolved_view_clear(struct resolved_view *resolved)
{
    object_filter_clear(&resolved->params.objects);
    object_filter_clear(&resolved->comparison.other.objects);
    g_clear_pointer(&resolved->params.steps, g_free);
    g_clear_pointer(&resolved->comparison.other.steps, g_free);
}
