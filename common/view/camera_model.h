/* The pinhole or orthographic model of a resolved camera, which the renderer and the reported matrices share.
 */
#pragma once

#include "common/base/dvec3.h"
#include "common/view/render_params.h"

/* OpenCV's camera axes. */
enum { AXIS_RIGHT, AXIS_DOWN, AXIS_FORWARD };

/* Computes the unit axes in world space. */
static inline void camera_compute_axes(const struct camera *camera, double axes[3][3])
{
    dvec3_add_scaled(camera->target, camera->position, -1, axes[AXIS_FORWARD]);
    dvec3_normalize(axes[AXIS_FORWARD]);
    dvec3_cross(axes[AXIS_FORWARD], camera->up, axes[AXIS_RIGHT]);
    dvec3_normalize(axes[AXIS_RIGHT]);
    dvec3_cross(axes[AXIS_FORWARD], axes[AXIS_RIGHT], axes[AXIS_DOWN]);
}

/* In meters if the camera is orthographic, else in meters per meter of depth. */
static inline double camera_compute_pixel_size(const struct camera *camera, int image_height)
{
    bool is_orthographic = camera->projection == PROJECTION_ORTHOGRAPHIC;
    return (is_orthographic ? camera->height : 2 * tan(RADIANS(camera->fov) / 2)) / image_height;
}
