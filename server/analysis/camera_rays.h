/* The rays through a camera's pixels, as the renderer projects them. */
#pragma once

#include "common/view/camera_model.h"
#include "server/raytrace/ray_tracer.h"

struct camera_rays {
    struct camera camera;
    int width, height;
    double axes[3][3], pixel_size;
};

static inline struct camera_rays camera_rays_create(const struct camera *camera, int width, int height)
{
    struct camera_rays rays = {*camera, width, height,
                               .pixel_size = camera_compute_pixel_size(camera, height)};
    camera_compute_axes(camera, rays.axes);
    return rays;
}

/* The ray through the center of the pixel (x, y). */
static inline struct ray camera_rays_get_ray(const struct camera_rays *rays, int x, int y)
{
    struct ray ray = {.max_distance = INFINITY, .kind = RAY_CAMERA};
    bool is_orthographic = rays->camera.projection == PROJECTION_ORTHOGRAPHIC;
    for (int axis = 0; axis < 3; axis++) {
        double offset = rays->pixel_size * ((x + 0.5 - rays->width / 2.0) * rays->axes[AXIS_RIGHT][axis] +
                                            (y + 0.5 - rays->height / 2.0) * rays->axes[AXIS_DOWN][axis]);
        ray.origin[axis] = rays->camera.position[axis] + (is_orthographic ? offset : 0);
        ray.direction[axis] = rays->axes[AXIS_FORWARD][axis] + (is_orthographic ? 0 : offset);
    }
    dvec3_normalize(ray.direction);
    return ray;
}
