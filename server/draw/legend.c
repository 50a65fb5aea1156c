#include "server/draw/legend.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

#define MIN_EM 10.0 /* pixels */
#define PANEL_COLOR 0xffffffe6U

double legend_round_step(double limit)
{
    double power = pow(10, floor(log10(limit) + 1e-9));
    return power * (limit >= 5 * power ? 5 : limit >= 2 * power ? 2 : 1);
}

static void draw_bar(const struct canvas *canvas, struct canvas_point corner, int width, double height,
                     enum color_ramp ramp)
{
    canvas_fill_rectangle(canvas, (struct canvas_point){corner.x - 1, corner.y - 1}, width + 2, height + 2,
                          FOREGROUND_COLOR);
    for (int x = 0; x < width; x++) {
        uint8_t rgb[3];
        color_ramp_sample(ramp, (x + 0.5) / width, rgb);
        canvas_fill_rectangle(canvas, (struct canvas_point){corner.x + x, corner.y}, 1, height,
                              (uint32_t)rgb[0] << 24 | rgb[1] << 16 | rgb[2] << 8 | 255);
    }
}

void legend_draw(const struct canvas *canvas, struct canvas_point corner, double em,
                 const struct color_scale *scale)
{
    corner = (struct canvas_point){round(corner.x), round(corner.y)};
    int width = (int)(LEGEND_WIDTH * em);
    double height = round(0.8 * em), span = scale->high - scale->low;
    draw_bar(canvas, corner, width, height, scale->ramp);

    double step = legend_round_step(span / (scale->high < 100 ? 3.5 : 2));
    int last = (int)floor(scale->high / step + 1e-9);
    for (int tick = (int)ceil(scale->low / step - 1e-9); tick <= last; tick++) {
        double x = corner.x + (tick * step - scale->low) / span * width;
        const char *sign = tick < 0 ? "−" : tick > 0 && scale->low < 0 ? "+" : "";
        const char *unit = tick == last ? scale->unit : "";
        g_autofree char *label = g_strdup_printf("%s%g%s%s", sign, fabs(tick * step), *unit ? " " : "", unit);
        canvas_fill_rectangle(canvas, (struct canvas_point){x - em / 24, corner.y + height}, em / 12,
                              0.3 * em, FOREGROUND_COLOR);
        canvas_draw_text(canvas, (struct canvas_point){x, corner.y + LEGEND_HEIGHT * em},
                         (struct text_style){0.9 * em, ANCHOR_CENTER, FOREGROUND_COLOR}, label);
    }
}

void legend_draw_overlay(const struct canvas *canvas, int height, const struct color_scale *scale)
{
    double em = fmax(MIN_EM, round(fmin(canvas->width / 80.0, height / 45.0)));
    double panel_width = (LEGEND_WIDTH + 4.5) * em, panel_height = (LEGEND_HEIGHT + 1.4) * em;
    struct canvas_point panel = {em, height - em - panel_height};
    bool fits = panel_width + 2 * em <= canvas->width && 4 * panel_height <= height;
    if (!fits || panel.y >= canvas->top + canvas->row_count)
        return;
    canvas_fill_rectangle(canvas, panel, panel_width, panel_height, PANEL_COLOR);
    legend_draw(canvas, (struct canvas_point){panel.x + 2 * em, panel.y + 0.8 * em}, em, scale);
}
