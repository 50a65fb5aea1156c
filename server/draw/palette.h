/* A lookup table that maps float values to RGBX through a color scale. Thread-safe after initialization. */
#pragma once

#include <stdbool.h>

#include "common/view/color_scale.h"

#define PALETTE_STEPS                                                                                        \
    1020 /* even, so that a difference of 0 maps to the neutral color; four per gray level */

struct palette {
    float low, steps_per_unit;
    bool gray;
    uint8_t colors[PALETTE_STEPS + 1][4];
};

void palette_init(struct palette *palette, const struct color_scale *scale);
/* Values are clamped to the scale, and NaN maps to the sky color. */
void palette_map_values(const struct palette *palette, const float *values, int count, uint8_t *rgbx);
