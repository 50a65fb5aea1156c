/* The camera path of a benchmark, as a JSON array of views. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* Returns a new orbit around `bounds` (from scene.info) that alternates between roof level and an overview,
 * while the sun's elevation varies from 10 to 60 degrees. Each view is merged over `base`. */
json_t *camera_path_create_orbit(json_t *bounds, json_t *base);

/* Returns a new view for `frame_index`, with `technique` unless that is NULL. Consecutive indices sample the
 * whole path, and the sun's azimuth is jittered so that no two frames are identical. */
json_t *camera_path_get_view(json_t *camera_path, size_t frame_index, const char *technique);
