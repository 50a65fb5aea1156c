#include "server/analysis/pick.h"

#include "common/base/limits.h"
#include "common/view/camera_fit.h"
#include "server/analysis/camera_rays.h"
#include "server/analysis/direction_set.h"
#include "server/analysis/site_model.h"
#include "server/scene/scene_objects.h"

#define DISC_RAY_COUNT 64
#define GOLDEN_ANGLE 2.399963229728653 /* radians */
#define DRAWN_DEPTH_TOLERANCE 0.1      /* meters */

struct pick_params {
    int x, y;
    json_t *view;
};

const struct field_descriptor pick_params[] = {
    {DESCRIBE_FIELD(struct pick_params, x, FIELD_INT), .required = true, .max = LIMIT_IMAGE_SIDE - 1,
     .help = "The pixel's column, from the left"},
    {DESCRIBE_FIELD(struct pick_params, y, FIELD_INT), .required = true, .max = LIMIT_IMAGE_SIDE - 1,
     .help = "The pixel's row, from the top"},
    {DESCRIBE_JSON(struct pick_params, view), .create_schema = view_create_schema,
     .help = "A patch over the defaults; without one, this connection's view"},
    {0},
};

static struct pick_params read_pixel(json_t *params)
{
    return (struct pick_params){.x = (int)json_number_value(json_object_get(params, "x")),
                                .y = (int)json_number_value(json_object_get(params, "y"))};
}

bool pick_select_view(struct view *view, json_t *params, struct error *error)
{
    struct pick_params pixel = read_pixel(params);
    if (pixel.x >= view->image.width || pixel.y >= view->image.height)
        return error_set(error, ERROR_PARAMS,
                         "x must be from 0 to %d and y from 0 to %d, inside the view's image; got x %d, y %d",
                         view->image.width - 1, view->image.height - 1, pixel.x, pixel.y);
    if (view->compare.mode != COMPARE_SPLIT || pixel.x < lround(view->compare.divider * view->image.width))
        return true;
    struct view other;
    if (!view_create_comparison(&other, view, error))
        return false;
    view_clear(view);
    *view = other;
    return true;
}

bool pick_create_pixel_view(struct view *pixel_view, const struct view *view, json_t *params,
                            const struct scene_metadata *metadata, struct error *error)
{
    int width = view->image.width, height = view->image.height;
    struct camera camera;
    if (!camera_resolve(&camera, &view->camera, &metadata->bulk_bounds, (double)width / height, "camera",
                        error))
        return false;
    struct camera_rays rays = camera_rays_create(&camera, width, height);
    struct pick_params pixel = read_pixel(params);
    struct ray ray = camera_rays_get_ray(&rays, pixel.x, pixel.y);
    view_copy(pixel_view, view);
    pixel_view->output = OUTPUT_DEPTH;
    pixel_view->compare.mode = COMPARE_NONE;
    pixel_view->image.width = pixel_view->image.height = pixel_view->image.samples = 1;
    pixel_view->camera.height = rays.pixel_size;
    for (int axis = 0; axis < 3; axis++) {
        pixel_view->camera.position[axis] = ray.origin[axis];
        pixel_view->camera.target[axis] = camera.target[axis] + (ray.origin[axis] - camera.position[axis]);
        pixel_view->camera.up[axis] = camera.up[axis];
    }
    return true;
}

/* Finds the hit that is nearest to the drawn_surface in `payload`. Of coincident surfaces, it selects the
 * drawn object's. */
static bool find_drawn_hit(const struct site_model *model, struct ray_tracer *tracer, const struct ray *ray,
                           const struct shared_buffer *payload, struct ray_hit *hit)
{
    struct drawn_surface drawn;
    memcpy(&drawn, payload->data, sizeof drawn);
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(struct ray_hit));
    ray_tracer_find_all_hits(tracer, ray, hits);
    if (site_model_intersect_added_ground(model, ray, hit))
        g_array_append_val(hits, *hit);
    double min_difference = INFINITY;
    for (guint i = 0; i < hits->len; i++) {
        const struct ray_hit *candidate = &g_array_index(hits, struct ray_hit, i);
        double difference = fabs(candidate->distance - drawn.depth) +
                            (candidate->object == drawn.object ? 0 : DRAWN_DEPTH_TOLERANCE);
        if (difference < min_difference) {
            min_difference = difference;
            *hit = *candidate;
        }
    }
    return isfinite(min_difference);
}

static bool find_visible_hit(const struct site_model *model, const struct ray *ray,
                             const struct shared_buffer *payload, struct ray_hit *hit)
{
    struct ray_tracer *tracer = ray_tracer_create(model->rays);
    bool has_hit = model->resolved.params.camera.surface == SURFACE_GROUND
                       ? find_drawn_hit(model, tracer, ray, payload, hit)
                       : site_model_find_visible_hit(model, tracer, ray, hit);
    ray_tracer_free(tracer);
    return has_hit;
}

/* A Vogel spiral over the sun's disc, with weights that sum to 1. */
static GArray *sample_sun_disc(const struct render_params *params)
{
    GArray *directions = directions_create_array();
    struct sun_angles center = params->sun;
    double axes[3][3];
    sun_get_direction(center, axes[0]);
    sun_get_direction((struct sun_angles){center.azimuth + 90, 0}, axes[1]);
    dvec3_cross(axes[0], axes[1], axes[2]);
    for (int i = 0; center.elevation > 0 && i < DISC_RAY_COUNT; i++) {
        double radius = tan(RADIANS(params->sun_diameter) / 2) * sqrt((i + 0.5) / DISC_RAY_COUNT);
        struct weighted_direction direction = {.weights = {1.0 / DISC_RAY_COUNT}, .index = (size_t)i};
        dvec3_add_scaled(axes[0], axes[1], radius * cos(GOLDEN_ANGLE * i), direction.vector);
        dvec3_add_scaled(direction.vector, axes[2], radius * sin(GOLDEN_ANGLE * i), direction.vector);
        dvec3_normalize(direction.vector);
        if (direction.vector[1] > 0)
            g_array_append_val(directions, direction);
    }
    return directions;
}

static bool measure_light(struct analysis_task *task, const struct render_params *params,
                          const struct ray_hit *hit, double *value)
{
    struct direction_set set;
    if (output_is_accumulated(params->output))
        direction_set_init_from_steps(&set, params->steps, params->step_count,
                                      params->output != OUTPUT_SUN_HOURS);
    else
        direction_set_init(&set, sample_sun_disc(params), false);
    struct sensor sensor;
    memcpy(sensor.position, hit->position, sizeof sensor.position);
    memcpy(sensor.normal, hit->normal, sizeof sensor.normal);
    struct ray_scene *scene = ray_scene_create(task->bvh_cache, task->scene, params);
    bool measured = direction_set_evaluate(&set, task, scene, &sensor, 1, (double *[]){value, NULL});
    ray_scene_free(scene);
    direction_set_clear(&set);
    return measured;
}

static const char *get_value_name(enum render_output output)
{
    return output == OUTPUT_SUN_HOURS     ? "hours"
           : output == OUTPUT_SKY_VIEW    ? "sky_view"
           : output == OUTPUT_IRRADIATION ? "irradiation"
                                          : "sunlight";
}

static json_t *describe_pixel(struct analysis_request *request, const struct site_model *model,
                              const struct resolved_view *resolved)
{
    struct analysis_task *task = &request->task;
    struct pick_params pixel = read_pixel(request->params);
    const struct render_params *params = &resolved->params;
    struct camera_rays rays = camera_rays_create(&params->camera, params->width, params->height);
    struct ray ray = camera_rays_get_ray(&rays, pixel.x, pixel.y);
    struct ray_hit hit;
    bool has_hit = find_visible_hit(model, &ray, request->payload, &hit);
    if (!ray_scene_check(model->rays, &task->error))
        return NULL;
    if (!has_hit)
        return json_pack("{sb sn sn sn sn sn sn}", "hit", false, "position", "normal", "depth", "layer",
                         "object", get_value_name(params->output));
    double value, other_value;
    bool is_difference = resolved->comparison.mode == COMPARE_DIFFERENCE;
    if (!measure_light(task, params, &hit, &value) ||
        (is_difference && !measure_light(task, &resolved->comparison.other, &hit, &other_value)))
        return NULL;
    json_t *object = hit.object ? scene_describe_object(task->scene, hit.object, &task->error) : json_null();
    if (!object)
        return NULL;
    return json_pack("{sb so so so ss? so so}", "hit", true, "position", vector_to_json(hit.position),
                     "normal", vector_to_json(hit.normal), "depth",
                     number_to_json(hit.distance * dvec3_dot(ray.direction, rays.axes[AXIS_FORWARD])),
                     "layer", hit.object ? task->scene->metadata->layers[hit.layer].name : NULL, "object",
                     object, get_value_name(params->output),
                     number_to_json(is_difference ? other_value - value : value));
}

json_t *analysis_pick_pixel(struct analysis_request *request)
{
    struct analysis_task *task = &request->task;
    struct view *view = &request->view;
    struct resolved_view resolved;
    if (!analysis_attach_directions(task, view) ||
        !view_resolve(&resolved, view, task->scene->metadata, &task->error))
        return NULL;
    struct site_model model;
    json_t *result = site_model_init(&model, task, view) ? describe_pixel(request, &model, &resolved) : NULL;
    site_model_clear(&model);
    resolved_view_clear(&resolved);
    return result;
}
