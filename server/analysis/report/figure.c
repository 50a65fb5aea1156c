#include "server/analysis/report/figure.h"

#include "common/base/dvec3.h"
#include "server/draw/legend.h"

/* The title block is laid out in ems, sized to stay legible with two figures side by side on A4. */
#define FIGURE_WIDTH_EMS 44.0
#define TITLE_BLOCK_HEIGHT_EMS 7.1
#define TITLE_WIDTH_EMS 28.5 /* maximum, left of the scale bar */
#define SUBTITLE_COLOR 0x4d5763ffU
#define OUTLINE_DEPTH_THRESHOLD 1.5 /* meters */

void figure_init(struct study_figure *figure, int width, int height, bool has_title_block, struct font *font)
{
    int rows = height + (has_title_block ? (int)(TITLE_BLOCK_HEIGHT_EMS * width / FIGURE_WIDTH_EMS) : 0);
    size_t size = (size_t)4 * width * rows;
    *figure = (struct study_figure){{memset(g_malloc(size), 0xff, size), width, 0, rows, font}, height};
}

void figure_clear(struct study_figure *figure)
{
    g_free(figure->canvas.pixels);
}

struct image figure_get_image(const struct study_figure *figure)
{
    const struct canvas *canvas = &figure->canvas;
    return (struct image){
        PIXELS_RGBX, canvas->width, canvas->row_count, {canvas->pixels}, {(size_t)4 * canvas->width}};
}

static void blend_color(uint8_t *rgb, uint32_t color, double brightness, double opacity)
{
    for (int channel = 0; channel < 3; channel++) {
        double source = MIN(brightness * (color >> (24 - 8 * channel) & 255), 255);
        rgb[channel] = (uint8_t)(rgb[channel] + opacity * (source - rgb[channel]) + 0.5);
    }
}

void figure_fill_desaturated(struct study_figure *figure, const uint8_t *colors)
{
    for (size_t i = 0; i < (size_t)figure->canvas.width * figure->plan_height; i++) {
        const uint8_t *rgb = colors + 4 * i;
        double gray = 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2];
        for (int channel = 0; channel < 3; channel++) {
            double darkness = 1 - (0.7 * gray + 0.3 * rgb[channel]) / 255;
            figure->canvas.pixels[4 * i + channel] = (uint8_t)(255 * (1 - darkness * darkness) + 0.5);
        }
    }
}

void figure_blend_pixel(struct study_figure *figure, size_t pixel, uint32_t color, double opacity)
{
    blend_color(figure->canvas.pixels + 4 * pixel, color, 1, opacity);
}

void figure_tint_pixel(struct study_figure *figure, size_t pixel, uint32_t color, double opacity)
{
    uint8_t *rgb = figure->canvas.pixels + 4 * pixel;
    blend_color(rgb, color, 0.35 + 0.8 * rgb[1] / 255, opacity);
}

void figure_draw_depth_edges(struct study_figure *figure, const float *depth, double cell_size)
{
    int width = figure->canvas.width;
    double threshold =
        OUTLINE_DEPTH_THRESHOLD + 2 * cell_size; /* allows for a pitched roof, whose slope is about 1 */
    for (int y = 1; y < figure->plan_height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            const float *center_depth = depth + (size_t)y * width + x;
            if (MAX(MAX(center_depth[-1], center_depth[1]), MAX(center_depth[-width], center_depth[width])) >
                *center_depth + threshold)
                figure_blend_pixel(figure, center_depth - depth, FOREGROUND_COLOR, 0.55);
        }
}

double figure_get_em(const struct study_figure *figure)
{
    return figure->canvas.width / FIGURE_WIDTH_EMS;
}

/* The canvas without the title block. */
static struct canvas get_plan_canvas(const struct study_figure *figure)
{
    struct canvas plan = figure->canvas;
    plan.row_count = figure->plan_height;
    return plan;
}

static struct canvas_point project_to_plan(const struct plan_frame *frame, const double position[2])
{
    return (struct canvas_point){plan_frame_to_pixel(frame, 0, position[0]),
                                 plan_frame_to_pixel(frame, 1, position[1])};
}

void figure_draw_label(const struct study_figure *figure, struct canvas_point position, double size,
                       const char *text)
{
    struct canvas plan = get_plan_canvas(figure);
    double width = canvas_measure_text(&plan, size, text) + 0.6 * size;
    canvas_fill_rectangle(&plan, (struct canvas_point){position.x - width / 2, position.y - 1.7 * size},
                          width, 1.4 * size, 0xffffffd0U);
    canvas_draw_text(&plan, (struct canvas_point){position.x, position.y - 0.63 * size},
                     (struct text_style){size, ANCHOR_CENTER, FOREGROUND_COLOR}, text);
}

static void draw_area(const struct study_figure *figure, const struct study_area *area,
                      const struct plan_frame *frame)
{
    const struct ground_polygon *polygon = &area->polygon;
    struct canvas_point min = project_to_plan(frame, polygon->min),
                        max = project_to_plan(frame, polygon->max);
    if (max.x < 0 || max.y < 0 || min.x > frame->width || min.y > frame->height)
        return;
    struct canvas plan = get_plan_canvas(figure);
    double em = figure_get_em(figure);
    /* The first pass draws a white halo, for contrast on any background. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < polygon->edge_count; i++)
            canvas_draw_line(&plan, project_to_plan(frame, polygon->edges[i].from),
                             project_to_plan(frame, polygon->edges[i].to), (pass ? 0.13 : 0.25) * em,
                             pass ? AREA_COLOR : BACKGROUND_COLOR);
    figure_draw_label(figure, (struct canvas_point){(min.x + max.x) / 2, min.y}, 0.8 * em, area->name);
}

static void draw_fitted_text(const struct canvas *canvas, struct canvas_point position,
                             struct text_style style, double max_width, const char *text)
{
    style.size *= fmin(1, max_width / canvas_measure_text(canvas, style.size, text));
    canvas_draw_text(canvas, position, style, text);
}

/* `north` is in degrees clockwise from the top of the figure. */
static void draw_north_arrow(const struct canvas *canvas, struct canvas_point center, double north, double em)
{
    double x = sin(RADIANS(north)) * em, y = -cos(RADIANS(north)) * em;
    struct canvas_point arrow[] = {{center.x + 0.55 * x, center.y + 0.55 * y},
                                   {center.x - 1.45 * x - 0.6 * y, center.y - 1.45 * y + 0.6 * x},
                                   {center.x - 0.95 * x, center.y - 0.95 * y},
                                   {center.x - 1.45 * x + 0.6 * y, center.y - 1.45 * y - 0.6 * x}};
    canvas_fill_polygon(canvas, arrow, 4, FOREGROUND_COLOR);
    canvas_draw_text(canvas, (struct canvas_point){center.x + 1.15 * x, center.y + 1.15 * y + 0.36 * em},
                     (struct text_style){em, ANCHOR_CENTER, FOREGROUND_COLOR}, "N");
}

static void draw_scale_bar(const struct canvas *canvas, struct canvas_point right_end, double cell_size,
                           double em)
{
    double meters = legend_round_step(9 * em * cell_size), width = meters / cell_size,
           border_width = fmax(em / 16, 1);
    struct canvas_point corner = {right_end.x - width, right_end.y};
    canvas_fill_rectangle(canvas, corner, width, 0.45 * em, FOREGROUND_COLOR);
    canvas_fill_rectangle(canvas, (struct canvas_point){corner.x + width / 2, corner.y + border_width},
                          width / 2 - border_width, 0.45 * em - 2 * border_width, BACKGROUND_COLOR);
    g_autofree char *label = g_strdup_printf("%g m", meters);
    struct text_style style = {0.85 * em, ANCHOR_CENTER, FOREGROUND_COLOR};
    canvas_draw_text(canvas, (struct canvas_point){corner.x, corner.y - 0.4 * em}, style, "0");
    canvas_draw_text(canvas, (struct canvas_point){right_end.x, corner.y - 0.4 * em}, style, label);
}

/* Advances `position` past the entry. */
static void draw_legend_entry(const struct canvas *canvas, struct canvas_point *position, uint32_t color,
                              const char *label, double em)
{
    canvas_fill_rectangle(canvas, (struct canvas_point){position->x, position->y - 0.75 * em}, 0.85 * em,
                          0.85 * em, color);
    canvas_draw_text(canvas, (struct canvas_point){position->x + 1.2 * em, position->y},
                     (struct text_style){0.85 * em, ANCHOR_LEFT, FOREGROUND_COLOR}, label);
    position->x += 2.4 * em + canvas_measure_text(canvas, 0.85 * em, label);
}

void figure_annotate_plan(struct study_figure *figure, const struct figure_title_block *title_block,
                          const struct plan_frame *frame, const struct study *study)
{
    for (size_t i = 0; i < study->area_count; i++)
        draw_area(figure, &study->areas[i], frame);
    figure_draw_title_block(figure, title_block, frame->cell_size, study->site.north);
}

void figure_draw_title_block(struct study_figure *figure, const struct figure_title_block *title_block,
                             double cell_size, double north)
{
    const struct canvas *canvas = &figure->canvas;
    double em = figure_get_em(figure), top = figure->plan_height;
    canvas_fill_rectangle(canvas, (struct canvas_point){0, top}, canvas->width, fmax(em / 16, 1),
                          FOREGROUND_COLOR);
    draw_fitted_text(canvas, (struct canvas_point){em, top + 1.8 * em},
                     (struct text_style){1.2 * em, ANCHOR_LEFT, FOREGROUND_COLOR}, TITLE_WIDTH_EMS * em,
                     title_block->title);
    draw_fitted_text(canvas, (struct canvas_point){em, top + 3.2 * em},
                     (struct text_style){0.9 * em, ANCHOR_LEFT, SUBTITLE_COLOR}, TITLE_WIDTH_EMS * em,
                     title_block->subtitle);
    draw_scale_bar(canvas, (struct canvas_point){(FIGURE_WIDTH_EMS - 5.6) * em, top + 2.7 * em}, cell_size,
                   em);
    if (!isnan(north))
        draw_north_arrow(canvas, (struct canvas_point){(FIGURE_WIDTH_EMS - 2.1) * em, top + 2.2 * em}, north,
                         em);

    struct canvas_point key = {em, top + 5.4 * em};
    if (title_block->scale) {
        legend_draw(canvas, (struct canvas_point){1.6 * em, top + 4.3 * em}, em, title_block->scale);
        key.x = (LEGEND_WIDTH + 4.6) * em;
    }
    for (const struct legend_entry *entry = title_block->entries;
         entry < title_block->entries + MAX_LEGEND_ENTRIES; entry++)
        if (entry->label)
            draw_legend_entry(canvas, &key, entry->color, entry->label, em);
}
