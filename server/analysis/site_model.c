#include "server/analysis/site_model.h"

#include "common/base/dvec3.h"
#include "common/gpu/pass_layout.h"
#include "server/scene/bounds.h"
#include "server/scene/ground_relief.h"

#define MIN_NEAR_DISTANCE 200.0 /* meters */

bool site_model_init(struct site_model *model, struct analysis_task *task, const struct view *view)
{
    *model = (struct site_model){.is_ground_fixed = !isnan(view->ground.height)};
    struct view geometry_view = *view; /* borrows what `view` owns */
    geometry_view.output = OUTPUT_COLOR;
    geometry_view.compare.mode = COMPARE_NONE;
    if (!view_resolve(&model->resolved, &geometry_view, task->scene->metadata, &task->error))
        return false;
    model->rays = ray_scene_create(task->bvh_cache, task->scene, &model->resolved.params);
    return true;
}

void site_model_clear(struct site_model *model)
{
    g_clear_pointer(&model->rays, ray_scene_free);
    resolved_view_clear(&model->resolved);
}

double site_model_get_added_height(const struct site_model *model, double x, double z)
{
    const struct ground_relief *relief = model->rays->source->metadata->ground_relief;
    return relief && !model->is_ground_fixed ? ground_relief_get_height(relief, x, z)
                                             : model->resolved.params.ground_height;
}

const char *site_model_describe_assumed_ground(const struct site_model *model)
{
    const struct render_params *params = &model->resolved.params;
    if (!params->has_ground)
        return "from the surrounding ground";
    if (model->is_ground_fixed)
        return "to be a level plane at the height that the study sets";
    return params->has_ground_relief ? "from the bases of nearby buildings"
                                     : "to be a level plane at the foot of the model";
}

bool site_model_intersect_added_ground(const struct site_model *model, const struct ray *ray,
                                       struct ray_hit *hit)
{
    const struct render_params *params = &model->resolved.params;
    double distance = INFINITY;
    if (params->has_ground_relief)
        distance = ground_relief_intersect_ray(model->rays->source->metadata->ground_relief, ray->origin,
                                               ray->direction, ray->max_distance);
    else if (params->has_ground && ray->direction[1] < 0 && ray->origin[1] >= params->ground_height)
        distance = (params->ground_height - ray->origin[1]) / ray->direction[1];
    if (distance >= ray->max_distance)
        return false;
    *hit = (struct ray_hit){.distance = distance, .normal = {0, 1, 0}};
    dvec3_add_scaled(ray->origin, ray->direction, distance, hit->position);
    hit->position[1] = site_model_get_added_height(model, hit->position[0], hit->position[2]);
    return true;
}

bool site_model_find_visible_hit(const struct site_model *model, struct ray_tracer *tracer,
                                 const struct ray *ray, struct ray_hit *hit)
{
    if (!ray_tracer_find_hit(tracer, ray, hit))
        return site_model_intersect_added_ground(model, ray, hit);
    /* The relief is only an estimate, so it hides no surface that lies beneath it and faces up. */
    if (model->resolved.params.has_ground_relief && hit->normal[1] > RELIEF_MIN_FLOOR_NORMAL_Y &&
        hit->position[1] <
            site_model_get_added_height(model, hit->position[0], hit->position[2]) + RELIEF_FLOOR_TOLERANCE)
        return true;
    struct ray clipped = *ray;
    clipped.max_distance = hit->distance - model->rays->surface_offset;
    site_model_intersect_added_ground(model, &clipped, hit);
    return true;
}

static bool is_near_bounds(const struct bounds *bounds, double x, double z)
{
    double margin = fmax(bounds_get_width(bounds), MIN_NEAR_DISTANCE);
    return x > bounds->min[0] - margin && x < bounds->max[0] + margin && z > bounds->min[2] - margin &&
           z < bounds->max[2] + margin;
}

bool site_model_is_near(const struct site_model *model, double x, double z)
{
    const struct ray_scene *rays = model->rays;
    bool is_near = is_near_bounds(&rays->source->metadata->bulk_bounds, x, z);
    for (uint32_t i = 0; !is_near && i < rays->tile_count;
         i++) /* an outlier, or a layer that the view moves */
        is_near = is_near_bounds(&rays->tiles[i].bounds, x, z);
    return is_near;
}

static const char *suggest_correction(const struct site_model *model, double x, double z, bool in_map_axes)
{
    if (site_model_is_near(model, x, -z))
        return in_map_axes ? "; the northing has the wrong sign"
                           : "; Z is minus the northing, so change its sign";
    if (site_model_is_near(model, -z, -x) || (!in_map_axes && site_model_is_near(model, z, -x)))
        return "; the easting and the northing seem to be exchanged";
    if (fabs(x) <= 180 && fabs(z) <= 180)
        return "; coordinates are in metres, and degrees are accepted only from a GeoJSON, WKT or CSV file";
    return "";
}

bool site_model_check_position(const struct site_model *model, const char *label, double x, double z,
                               bool in_map_axes, struct error *error)
{
    if (site_model_is_near(model, x, z))
        return true;
    const struct bounds *bounds = &model->rays->source->metadata->bulk_bounds;
    const char *hint = suggest_correction(model, x, z, in_map_axes);
    if (in_map_axes)
        return error_set(
            error, ERROR_PARAMS,
            "%s at easting %.10g, northing %.10g is far from the model, which spans easting %.0f to "
            "%.0f and northing %.0f to %.0f%s",
            label, x, 0 - z, bounds->min[0], bounds->max[0], 0 - bounds->max[2], 0 - bounds->min[2], hint);
    return error_set(
        error, ERROR_PARAMS,
        "%s at %.10g,%.10g is far from the model, which spans X %.0f to %.0f and Z %.0f to %.0f%s", label, x,
        z, bounds->min[0], bounds->max[0], bounds->min[2], bounds->max[2], hint);
}

bool site_model_get_sun_key(struct direction_key *key, struct analysis_task *task, const struct view *view,
                            const char *user)
{
    *key = view_get_direction_key(view, OUTPUT_SUN_HOURS, task->scene->metadata);
    if (isnan(key->period.start) || isnan(key->period.end))
        return error_set(&task->error, ERROR_PARAMS,
                         "%s needs period.start and period.end, as RFC 3339 times", user);
    return !isnan(key->site.latitude + key->site.longitude) ||
           error_set(&task->error, ERROR_PARAMS,
                     "%s needs site.latitude and site.longitude, because the scene %s is not georeferenced",
                     user, view->scene);
}
