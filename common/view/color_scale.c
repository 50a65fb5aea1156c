#include "common/view/color_scale.h"

#include <glib.h>
#include <math.h>

#include "common/schema/field_descriptor.h"

#define STOP_COUNT 9

/* Luminance increases monotonically, so the ramp works in grayscale and with color vision deficiency. */
static const uint32_t HEAT_STOPS[STOP_COUNT] = {0x141a4a, 0x35308a, 0x633c9c, 0x964797, 0xc4557f,
                                                0xe76f5f, 0xf99842, 0xfdc644, 0xfdf39a};
static const uint32_t DIVERGING_STOPS[STOP_COUNT] = {0x10214f, 0x1c4a94, 0x3a7cc0, 0x7db4dc, 0xf4f4f2,
                                                     0xf9c481, 0xee8f35, 0xc65c12, 0x7c3206};

void color_ramp_sample(enum color_ramp ramp, double position, uint8_t rgb[3])
{
    position = fmin(fmax(position, 0), 1);
    if (ramp == RAMP_GRAY || ramp == RAMP_DEPTH) {
        double level = ramp == RAMP_GRAY ? position : 1 - log1p(30 * position) / log1p(30);
        memset(rgb, (int)lround(255 * level), 3);
        return;
    }
    const uint32_t *stops = ramp == RAMP_HEAT ? HEAT_STOPS : DIVERGING_STOPS;
    int first = MIN((int)(position * (STOP_COUNT - 1)), STOP_COUNT - 2);
    double blend = position * (STOP_COUNT - 1) - first;
    for (int channel = 0; channel < 3; channel++) {
        int shift = 16 - 8 * channel;
        rgb[channel] = (uint8_t)lround((1 - blend) * (stops[first] >> shift & 255) +
                                       blend * (stops[first + 1] >> shift & 255));
    }
}

json_t *color_scale_to_json(const struct color_scale *scale)
{
    json_t *colors = json_array();
    for (int stop = 0; stop < STOP_COUNT; stop++) {
        uint8_t rgb[3];
        color_ramp_sample(scale->ramp, stop / (STOP_COUNT - 1.0), rgb);
        json_array_append_new(colors, json_sprintf("#%02x%02x%02x", rgb[0], rgb[1], rgb[2]));
    }
    return json_pack("{so so ss so}", "low", number_to_json(scale->low), "high", number_to_json(scale->high),
                     "unit", scale->unit, "colors", colors);
}
