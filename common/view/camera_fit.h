/* Resolves a view camera's automatic fields by fitting it to the scene bounds. `path` prefixes field names in
 * errors. */
#pragma once

#include "common/view/view.h"

/* Runs the checks that need no scene. */
bool camera_validate(const struct view_camera *input, const char *path, struct error *error);

/* `aspect` is image width / height. */
bool camera_resolve(struct camera *camera, const struct view_camera *input, const struct bounds *bounds,
                    double aspect, const char *path, struct error *error);

/* The distance from `point` to the farthest corner of `bounds`. */
double bounds_get_max_distance(const struct bounds *bounds, const double point[3]);
