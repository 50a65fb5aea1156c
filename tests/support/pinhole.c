#include "tests/support/pinhole.h"

#include "common/base/dvec3.h"

/* Stores the right, down and forward axes, and returns the focal length in pixels. */
static double compute_camera_axes(const struct render_params *params, double axes[3][3])
{
    dvec3_add_scaled(params->camera.target, params->camera.position, -1, axes[2]);
    dvec3_normalize(axes[2]);
    dvec3_cross(axes[2], params->camera.up, axes[0]);
    dvec3_normalize(axes[0]);
    dvec3_cross(axes[2], axes[0], axes[1]);
    return params->height / (2 * tan(RADIANS(params->camera.fov) / 2));
}

void pinhole_compute_ray(const struct render_params *params, double x, double y, double direction[3])
{
    double axes[3][3], focal_length = compute_camera_axes(params, axes);
    for (int i = 0; i < 3; i++)
        direction[i] =
            axes[2][i] +
            ((x - params->width / 2.0) * axes[0][i] + (y - params->height / 2.0) * axes[1][i]) / focal_length;
}

void pinhole_project_point(const struct render_params *params, const double point[3], double pixel[2])
{
    double axes[3][3], focal_length = compute_camera_axes(params, axes), offset[3];
    dvec3_add_scaled(point, params->camera.position, -1, offset);
    for (int i = 0; i < 2; i++)
        pixel[i] = (i ? params->height : params->width) / 2.0 +
                   focal_length * dvec3_dot(offset, axes[i]) / dvec3_dot(offset, axes[2]);
}
