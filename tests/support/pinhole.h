/* A reference pinhole camera, independent of the renderer's implementation. */
#pragma once

#include "common/view/render_params.h"

/* Convert between pixels and world space. `direction` is scaled to a view depth of 1. */
void pinhole_compute_ray(const struct render_params *params, double x, double y, double direction[3]);
void pinhole_project_point(const struct render_params *params, const double point[3], double pixel[2]);
