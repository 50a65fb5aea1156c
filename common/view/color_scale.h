/* Maps scalar outputs to colors. The scale depends on the view and the scene, never on pixel values, so
 * images are comparable. Thread-safe. */
#pragma once

#include <jansson.h>
#include <stdint.h>

enum color_ramp {
    RAMP_GRAY,      /* shadow */
    RAMP_DEPTH,     /* logarithmic in distance, from white at the camera to black */
    RAMP_HEAT,      /* sun hours */
    RAMP_DIVERGING, /* a difference: blue for sunlight lost, orange for sunlight gained */
};

struct color_scale {
    enum color_ramp ramp;
    double low, high; /* the values at the ramp's ends; low < high */
    const char *unit; /* static; may be "" */
};

/* The sRGB color of `ramp` at `position`, which is clamped to [0, 1]. */
void color_ramp_sample(enum color_ramp ramp, double position, uint8_t rgb[3]);

/* A new object for a client's own legend: `low`, `high`, `unit`, and `colors`, evenly spaced
 * "#rrggbb" stops. */
json_t *color_scale_to_json(const struct color_scale *scale);
