#include "server/draw/canvas.h"

#include <ft2build.h>
#include <glib.h>
#include <math.h>
#include FT_FREETYPE_H
#include FT_OUTLINE_H

#include "common/base/embedded.h"

#define SUBPIXELS 64       /* FreeType uses 26.6 fixed-point coordinates */
#define MAX_COORDINATE 1e5 /* pixels; FreeType rejects much larger outlines */

extern const struct embedded_file embedded_fonts[];

struct font {
    FT_Library library;
    FT_Face face;
};

struct canvas_span_context {
    const struct canvas *canvas;
    uint32_t color;
};

struct font *font_create(void)
{
    struct font *font = g_new0(struct font, 1);
    const struct embedded_file *file = &embedded_fonts[0];
    if (FT_Init_FreeType(&font->library) ||
        FT_New_Memory_Face(font->library, (const FT_Byte *)file->data, (FT_Long)file->size, 0, &font->face))
        g_error("out of memory for the built-in font");
    return font;
}

void font_free(struct font *font)
{
    FT_Done_FreeType(font->library);
    g_free(font);
}

static void blend_spans(int y, int count, const FT_Span *spans, void *user)
{
    const struct canvas_span_context *context = user;
    const struct canvas *canvas = context->canvas;
    uint8_t *row = canvas->pixels + (size_t)(y - canvas->top) * canvas->width * 4;
    for (const FT_Span *span = spans; span < spans + count; span++) {
        unsigned alpha = (context->color & 255) * span->coverage / 255;
        for (int x = span->x; x < span->x + span->len; x++)
            for (int channel = 0; channel < 3; channel++) {
                unsigned source = context->color >> (24 - 8 * channel) & 255;
                row[4 * x + channel] = (source * alpha + row[4 * x + channel] * (255 - alpha) + 127) / 255;
            }
    }
}

static void fill_outline(const struct canvas *canvas, FT_Outline *outline, uint32_t color)
{
    FT_Raster_Params params = {
        .flags = FT_RASTER_FLAG_AA | FT_RASTER_FLAG_DIRECT | FT_RASTER_FLAG_CLIP,
        .gray_spans = blend_spans,
        .user = &(struct canvas_span_context){canvas, color},
        .clip_box = {0, canvas->top, canvas->width, canvas->top + canvas->row_count},
    };
    FT_Outline_Render(canvas->font->library, outline, &params);
}

static FT_Pos convert_to_subpixels(double pixels)
{
    return lround(CLAMP(pixels, -MAX_COORDINATE, MAX_COORDINATE) * SUBPIXELS);
}

void canvas_fill_polygon(const struct canvas *canvas, const struct canvas_point *vertices, size_t count,
                         uint32_t color)
{
    FT_Outline outline;
    if (FT_Outline_New(canvas->font->library, (FT_UInt)count, 1, &outline))
        g_error("out of memory for a polygon of %zu vertices", count);
    for (size_t i = 0; i < count; i++) {
        outline.points[i] =
            (FT_Vector){convert_to_subpixels(vertices[i].x), convert_to_subpixels(vertices[i].y)};
        outline.tags[i] = FT_CURVE_TAG_ON;
    }
    outline.contours[0] = (short)(count - 1);
    fill_outline(canvas, &outline, color);
    FT_Outline_Done(canvas->font->library, &outline);
}

void canvas_fill_rectangle(const struct canvas *canvas, struct canvas_point corner, double width,
                           double height, uint32_t color)
{
    double right = corner.x + width, bottom = corner.y + height;
    canvas_fill_polygon(
        canvas, (struct canvas_point[]){corner, {right, corner.y}, {right, bottom}, {corner.x, bottom}}, 4,
        color);
}

void canvas_draw_line(const struct canvas *canvas, struct canvas_point from, struct canvas_point to,
                      double width, uint32_t color)
{
    double length = hypot(to.x - from.x, to.y - from.y);
    if (length == 0)
        return;
    /* (x, y) is half the width along the line. The ends extend by it (square caps), so that joins have no
     * gaps. */
    double x = (to.x - from.x) / length * width / 2, y = (to.y - from.y) / length * width / 2;
    struct canvas_point vertices[] = {{from.x - x + y, from.y - y - x},
                                      {to.x + x + y, to.y + y - x},
                                      {to.x + x - y, to.y + y + x},
                                      {from.x - x - y, from.y - y + x}};
    canvas_fill_polygon(canvas, vertices, 4, color);
}

/* Returns the glyph in unscaled font units, or NULL. */
static FT_GlyphSlot load_glyph(FT_Face face, const char *character)
{
    return FT_Load_Char(face, g_utf8_get_char(character), FT_LOAD_NO_SCALE) ? NULL : face->glyph;
}

double canvas_measure_text(const struct canvas *canvas, double size, const char *text)
{
    FT_Face face = canvas->font->face;
    double advance = 0;
    for (const char *character = text; *character; character = g_utf8_next_char(character))
        if (load_glyph(face, character))
            advance += (double)face->glyph->advance.x;
    return advance * size / face->units_per_EM;
}

void canvas_draw_text(const struct canvas *canvas, struct canvas_point position, struct text_style style,
                      const char *text)
{
    FT_Face face = canvas->font->face;
    double scale = style.size / face->units_per_EM;
    FT_Fixed factor = lround(scale * SUBPIXELS * 0x10000);
    position.x -= canvas_measure_text(canvas, style.size, text) * style.anchor / 2;
    for (const char *character = text; *character; character = g_utf8_next_char(character)) {
        FT_GlyphSlot glyph = load_glyph(face, character);
        if (!glyph)
            continue;
        FT_Outline_Transform(&glyph->outline, &(FT_Matrix){.xx = factor, .yy = -factor});
        FT_Outline_Translate(&glyph->outline, convert_to_subpixels(position.x),
                             convert_to_subpixels(position.y));
        fill_outline(canvas, &glyph->outline, style.color);
        position.x += (double)glyph->advance.x * scale;
    }
}
