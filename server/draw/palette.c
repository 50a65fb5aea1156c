#include "server/draw/palette.h"

#include <glib.h>
#include <math.h>

static const uint8_t sky_color[4] = {0xcf, 0xd6, 0xdd, 0xff};

void palette_init(struct palette *palette, const struct color_scale *scale)
{
    palette->low = (float)scale->low;
    palette->steps_per_unit = (float)(PALETTE_STEPS / (scale->high - scale->low));
    palette->gray = scale->ramp == RAMP_GRAY || scale->ramp == RAMP_DEPTH;
    for (int step = 0; step <= PALETTE_STEPS; step++) {
        color_ramp_sample(scale->ramp, (double)step / PALETTE_STEPS, palette->colors[step]);
        palette->colors[step][3] = 0xff;
    }
}

void palette_map_values(const struct palette *palette, const float *values, int count, uint8_t *rgbx)
{
    const float low = palette->low, steps_per_unit = palette->steps_per_unit;
    for (int i = 0; i < count; i++) {
        float step = (values[i] - low) * steps_per_unit + 0.5F;
        memcpy(rgbx + 4 * i, isnan(step) ? sky_color : palette->colors[(int)CLAMP(step, 0, PALETTE_STEPS)],
               4);
    }
}
