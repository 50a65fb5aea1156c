/* A smooth path through views. The camera and the sun are interpolated; every other setting changes at its
 * keyframe. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* A keyframe is the result of view.resolve. Fails unless all have the same scene and projection. */
bool keyframes_validate(json_t *keyframes, struct error *error);

/* Returns true if any keyframe has `scene_name` as its scene, or as that of a layer. */
bool keyframes_use_scene(json_t *keyframes, const char *scene_name);

/* Returns a new view at `fraction`, from 0 at the first keyframe to 1 at the last. It has the first
 * keyframe's image settings. Keyframes are evenly spaced, and the motion eases in and out. */
json_t *keyframes_interpolate_view(json_t *keyframes, double fraction);
