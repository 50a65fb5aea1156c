/* Antialiased shapes and text on RGBX pixels, using FreeType and an embedded font. Coordinates are pixels
 * from the image's top left corner, and colors are 0xRRGGBBAA. A font is not thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FOREGROUND_COLOR 0x1b2128ffU
#define BACKGROUND_COLOR 0xffffffffU

/* A range of rows of an image. Drawing is clipped to it. */
struct canvas {
    uint8_t *pixels; /* starts at row `top`; rows are not padded */
    int width, top, row_count;
    struct font *font;
};

struct canvas_point {
    double x, y;
};

enum text_anchor { ANCHOR_LEFT, ANCHOR_CENTER, ANCHOR_RIGHT };

struct text_style {
    double size; /* pixels per em */
    enum text_anchor anchor;
    uint32_t color;
};

struct font *font_create(void);
void font_free(struct font *font);

void canvas_fill_polygon(const struct canvas *canvas, const struct canvas_point *vertices, size_t count,
                         uint32_t color);
void canvas_fill_rectangle(const struct canvas *canvas, struct canvas_point corner, double width,
                           double height, uint32_t color);
void canvas_draw_line(const struct canvas *canvas, struct canvas_point from, struct canvas_point to,
                      double width, uint32_t color);

/* `text` is UTF-8, and `position` is on its baseline. */
void canvas_draw_text(const struct canvas *canvas, struct canvas_point position, struct text_style style,
                      const char *text);
double canvas_measure_text(const struct canvas *canvas, double size, const char *text);
