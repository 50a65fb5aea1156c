/* Draws a color scale as a bar with labeled ticks. Dimensions are in ems. */
#pragma once

#include "common/view/color_scale.h"
#include "server/draw/canvas.h"

#define LEGEND_WIDTH 20.0
#define LEGEND_HEIGHT 2.2

/* `corner` is the bar's top left. The outermost labels extend up to two ems past the bar. `em` is in
 * pixels. */
void legend_draw(const struct canvas *canvas, struct canvas_point corner, double em,
                 const struct color_scale *scale);

/* Draws the legend on a panel at the bottom left of an image `height` pixels high, unless the image is too
 * small. */
void legend_draw_overlay(const struct canvas *canvas, int height, const struct color_scale *scale);

/* Returns the largest value of the form {1, 2, 5} * 10^n that is at most `limit`. */
double legend_round_step(double limit);
