#include "server/analysis/report/surface_image.h"

#include "server/analysis/ground.h"
#include "server/scene/scene_objects.h"

#define PIXELS_PER_CHUNK 16384
#define SHADOW_RAY_OFFSET 0.02 /* meters; covers the rounding of depths and normals */

static const float ADDED_GROUND_COLOR[3] = {0.44F, 0.48F, 0.4F};
static const double SHADING_DIRECTION[3] = {0.35, 0.8, 0.49};

/* In a plan, as in the study's figures, an assumed ground hides nothing unless the view fixes its height. */
static bool find_surface(struct ground_finder *finder, const struct ray *ray, struct ray_hit *hit)
{
    if (ray->direction[1] != -1 || finder->model->is_ground_fixed)
        return site_model_find_visible_hit(finder->model, finder->tracer, ray, hit);
    if (ray_tracer_find_hit(finder->tracer, ray, hit))
        return true;
    struct ground_point ground = ground_find_surface(finder, ray->origin[0], ray->origin[2]);
    *hit = (struct ray_hit){.distance = ray->origin[1] - ground.sensor.position[1], .normal = {0, 1, 0}};
    return ground.kind != GROUND_NONE;
}

static void render_pixels(void *argument, size_t first, size_t end)
{
    const struct surface_image *image = argument;
    const struct study_scenario *scenario = image->scenario;
    struct ground_finder finder;
    ground_finder_init(&finder, &scenario->model);
    for (size_t i = first; i < end; i++) {
        struct ray ray =
            camera_rays_get_ray(&image->rays, (int)(i % image->rays.width), (int)(i / image->rays.width));
        struct ray_hit hit;
        memset(image->colors + 4 * i, 255, 4);
        image->depths[i] = INFINITY;
        if (!find_surface(&finder, &ray, &hit))
            continue;
        image->depths[i] = (float)hit.distance;
        if (!hit.object)
            memcpy(hit.color, ADDED_GROUND_COLOR, sizeof hit.color);
        double brightness = 0.6 + 0.4 * dvec3_dot(hit.normal, SHADING_DIRECTION);
        for (int axis = 0; axis < 3; axis++) {
            image->pixels[i].normal[axis] = (int8_t)(INT8_MAX * hit.normal[axis]);
            image->colors[4 * i + axis] = (uint8_t)(235 * sqrt(CLAMP(brightness * hit.color[axis], 0, 1)));
        }
        image->pixels[i].is_proposal |= hit.object && study_scenario_adds_layer(scenario, hit.layer);
        for (size_t n = 1;
             hit.object && scenario == image->study->scenarios && n < image->study->scenario_count; n++)
            image->pixels[i].is_removed |=
                hidden_bits_contain(image->study->scenarios[n].model.rays->hidden_bits, hit.object);
    }
    ground_finder_clear(&finder);
}

bool surface_image_render(struct surface_image *image, const struct study *study, size_t scenario,
                          const struct camera *camera, int width, int height)
{
    size_t count = (size_t)width * height;
    *image = (struct surface_image){study,
                                    &study->scenarios[scenario],
                                    camera_rays_create(camera, width, height),
                                    count,
                                    g_new(float, count),
                                    g_malloc_n(count, 4),
                                    g_new0(struct surface_pixel, count)};
    return analysis_task_run_loop(study->task, count, PIXELS_PER_CHUNK, render_pixels, image) &&
           ray_scene_check(image->scenario->model.rays, &study->task->error);
}

struct sunlight_context {
    const struct surface_image *image;
    double direction[3];
    bool *is_lit;
};

static void trace_pixels(void *argument, size_t first, size_t end)
{
    const struct sunlight_context *context = argument;
    const struct surface_image *image = context->image;
    struct ray_tracer *tracer = ray_tracer_create(image->scenario->model.rays);
    double offset = fmax(SHADOW_RAY_OFFSET, 2 * image->scenario->model.rays->surface_offset);
    for (size_t i = first; i < end; i++) {
        const int8_t *packed = image->pixels[i].normal;
        double normal[3] = {packed[0], packed[1], packed[2]};
        context->is_lit[i] = isinf(image->depths[i]);
        if (context->is_lit[i] || context->direction[1] <= 0 || dvec3_dot(normal, context->direction) <= 0)
            continue;
        struct ray ray =
            camera_rays_get_ray(&image->rays, (int)(i % image->rays.width), (int)(i / image->rays.width));
        dvec3_add_scaled(ray.origin, ray.direction, image->depths[i], ray.origin);
        dvec3_add_scaled(ray.origin, normal, offset / INT8_MAX, ray.origin);
        memcpy(ray.direction, context->direction, sizeof ray.direction);
        ray.kind = RAY_LIGHT;
        context->is_lit[i] = !ray_tracer_is_occluded(tracer, &ray);
    }
    ray_tracer_free(tracer);
}

bool surface_image_trace_sun(const struct surface_image *image, double timestamp, bool *is_lit)
{
    struct sunlight_context context = {.image = image, .is_lit = is_lit};
    sun_get_direction(sun_compute_model_position(timestamp, &image->study->site), context.direction);
    return analysis_task_run_loop(image->study->task, image->pixel_count, PIXELS_PER_CHUNK, trace_pixels,
                                  &context) &&
           ray_scene_check(image->scenario->model.rays, &image->study->task->error);
}

void surface_image_clear(struct surface_image *image)
{
    g_clear_pointer(&image->depths, g_free);
    g_clear_pointer(&image->colors, g_free);
    g_clear_pointer(&image->pixels, g_free);
}
