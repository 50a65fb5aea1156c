#include "common/view/camera_fit.h"

#include <string.h>

#include "common/base/dvec3.h"

/* Offset from the default sun azimuth, so that casters do not occlude their own shadows. */
#define FRAMING_AZIMUTH 205.0
#define FRAMING_ELEVATION 32.0
#define FRAMING_MARGIN 1.01
#define CENTERING_ITERATIONS 4
#define MIN_DISTANCE 1e-6 /* metres */
#define MIN_SINE 1e-6     /* between the view axis and up */

struct camera_fit_axes {
    double right[3], up[3], forward[3];
};

static void get_corner_offset(const struct bounds *bounds, int corner, const double point[3],
                              double offset[3])
{
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = (corner >> axis & 1 ? bounds->max : bounds->min)[axis] - point[axis];
}

double bounds_get_max_distance(const struct bounds *bounds, const double point[3])
{
    double max_distance = 0;
    for (int corner = 0; corner < 8; corner++) {
        double offset[3];
        get_corner_offset(bounds, corner, point, offset);
        max_distance = fmax(max_distance, dvec3_length(offset));
    }
    return max_distance;
}

static bool compute_forward_axis(const double position[3], const double target[3], double forward[3],
                                 const char *path, struct error *error)
{
    dvec3_add_scaled(target, position, -1, forward);
    return dvec3_normalize(forward) >= MIN_DISTANCE ||
           error_set(error, ERROR_PARAMS, "%s.position equals %s.target; they must be different points", path,
                     path);
}

/* Computes axes->right and axes->up from axes->forward. If the view axis and `up` are both vertical, `up`
 * becomes -Z (north up). */
static bool complete_basis(struct camera_fit_axes *axes, double up[3], const char *path, struct error *error)
{
    double unit_up[3] = {up[0], up[1], up[2]};
    dvec3_normalize(unit_up);
    dvec3_cross(axes->forward, unit_up, axes->right);
    if (dvec3_length(axes->right) < MIN_SINE && up[0] == 0 && up[1] > 0 && up[2] == 0) {
        up[1] = 0;
        up[2] = -1;
        dvec3_cross(axes->forward, up, axes->right);
    }
    if (dvec3_normalize(axes->right) < MIN_SINE)
        return error_set(error, ERROR_PARAMS,
                         "%s.up must be a direction that is not parallel to the view axis", path);
    dvec3_cross(axes->right, axes->forward, axes->up);
    return true;
}

bool camera_validate(const struct view_camera *input, const char *path, struct error *error)
{
    if (dvec3_length(input->up) < MIN_DISTANCE)
        return error_set(error, ERROR_PARAMS, "%s.up must be a direction, such as [0, 1, 0], and not zero",
                         path);
    if (input->surface == SURFACE_GROUND && input->projection != PROJECTION_ORTHOGRAPHIC)
        return error_set(error, ERROR_PARAMS, "%s.surface ground needs %s.projection orthographic", path,
                         path);
    if (isnan(input->position[0]) || isnan(input->target[0]))
        return true;
    struct camera_fit_axes axes;
    double up[3] = {input->up[0], input->up[1], input->up[2]};
    return compute_forward_axis(input->position, input->target, axes.forward, path, error) &&
           complete_basis(&axes, up, path, error);
}

struct camera_fit {
    double distance; /* from the target, for a perspective camera */
    double height;   /* for an orthographic one */
};

static struct camera_fit fit_corners(const struct camera *camera, const struct camera_fit_axes *axes,
                                     const struct bounds *bounds, double aspect)
{
    struct camera_fit fit = {0};
    double slope = tan(RADIANS(camera->fov / 2));
    for (int corner = 0; corner < 8; corner++) {
        double offset[3];
        get_corner_offset(bounds, corner, camera->target, offset);
        /* The half-height that the image needs to contain this corner, vertically and horizontally. */
        double half_height = FRAMING_MARGIN * fmax(fabs(dvec3_dot(offset, axes->up)),
                                                   fabs(dvec3_dot(offset, axes->right)) / aspect);
        fit.distance = fmax(fit.distance, half_height / slope - dvec3_dot(offset, axes->forward));
        fit.height = fmax(fit.height, 2 * half_height);
    }
    if (camera->projection ==
        PROJECTION_ORTHOGRAPHIC) /* far enough that the lowest ray starts above ground */
        fit.distance = 2 * bounds_get_max_distance(bounds, camera->target) + fmax(fit.height, camera->height);
    /* Fall back to 1 m for degenerate (single-point) bounds. */
    fit.distance = fit.distance > MIN_DISTANCE ? fit.distance : 1;
    fit.height = fit.height > MIN_DISTANCE ? fit.height : 1;
    return fit;
}

/* The camera translation along `direction` that centers the projected corners of `bounds` in the image. */
static double compute_centering_offset(const struct camera *camera, const struct camera_fit_axes *axes,
                                       const struct bounds *bounds, const double direction[3])
{
    double min_slope = INFINITY, max_slope = -INFINITY, min_slope_depth = 1, max_slope_depth = 1;
    for (int corner = 0; corner < 8; corner++) {
        double offset[3];
        get_corner_offset(bounds, corner, camera->position, offset);
        double depth = fmax(dvec3_dot(offset, axes->forward), MIN_DISTANCE),
               slope = dvec3_dot(offset, direction) / depth;
        min_slope_depth = slope < min_slope ? depth : min_slope_depth;
        max_slope_depth = slope > max_slope ? depth : max_slope_depth;
        min_slope = fmin(min_slope, slope);
        max_slope = fmax(max_slope, slope);
    }
    return (min_slope + max_slope) / (1 / min_slope_depth + 1 / max_slope_depth);
}

/* Perspective enlarges the near side of `bounds`, so targeting its center leaves the top of the image empty.
 * Iteratively moves the target until the projected box is centered, preserving the target's height. */
static void center_target(struct camera *camera, const struct camera_fit_axes *axes,
                          const struct bounds *bounds, double aspect)
{
    double height = camera->target[1];
    for (int iteration = 0; iteration < CENTERING_ITERATIONS; iteration++) {
        double distance = fit_corners(camera, axes, bounds, aspect).distance;
        dvec3_add_scaled(camera->target, axes->forward, -distance, camera->position);
        dvec3_add_scaled(camera->target, axes->right,
                         compute_centering_offset(camera, axes, bounds, axes->right), camera->target);
        dvec3_add_scaled(camera->target, axes->up, compute_centering_offset(camera, axes, bounds, axes->up),
                         camera->target);
    }
    /* Restore the height by moving along the view axis, which does not change the image. Limit the move to 90
     * % of the camera distance. */
    double axial_offset = (height - camera->target[1]) / axes->forward[1];
    axial_offset = fmax(axial_offset, -0.9 * fit_corners(camera, axes, bounds, aspect).distance);
    dvec3_add_scaled(camera->target, axes->forward, axial_offset, camera->target);
}

bool camera_resolve(struct camera *camera, const struct view_camera *input, const struct bounds *bounds,
                    double aspect, const char *path, struct error *error)
{
    *camera = (struct camera){.projection = input->projection,
                              .fov = input->fov,
                              .height = input->height,
                              .surface = input->surface};
    memcpy(camera->position, input->position, sizeof camera->position);
    memcpy(camera->up, input->up, sizeof camera->up);
    for (int axis = 0; axis < 3; axis++)
        camera->target[axis] =
            isnan(input->target[0]) ? (bounds->min[axis] + bounds->max[axis]) / 2 : input->target[axis];

    double azimuth = RADIANS(FRAMING_AZIMUTH), elevation = RADIANS(FRAMING_ELEVATION);
    struct camera_fit_axes axes = {
        .forward = {-sin(azimuth) * cos(elevation), -sin(elevation), cos(azimuth) * cos(elevation)}};
    bool has_position = !isnan(input->position[0]);
    if (has_position && !compute_forward_axis(camera->position, camera->target, axes.forward, path, error))
        return false;
    if (!complete_basis(&axes, camera->up, path, error))
        return false;

    if (!has_position && isnan(input->target[0]) && camera->projection == PROJECTION_PERSPECTIVE)
        center_target(camera, &axes, bounds, aspect);
    struct camera_fit fit = fit_corners(camera, &axes, bounds, aspect);
    if (!has_position)
        dvec3_add_scaled(camera->target, axes.forward, -fit.distance, camera->position);
    if (isnan(camera->height))
        camera->height = fit.height;
    return true;
}
