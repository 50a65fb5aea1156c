/* Sun and sky colors for shaded images. They are chosen for appearance and are not photometric. */
#pragma once

#include <cglm/types.h>

/* Interpolates linear RGB colors for a sun `elevation` in degrees. */
void sky_colors_compute(double elevation, vec3 sun, vec3 zenith, vec3 horizon);
