/* A study figure: a plan image above a title block. Array parameters have one element per plan pixel. */
#pragma once

#include "common/base/image.h"
#include "common/view/color_scale.h"
#include "server/analysis/report/plan_frame.h"
#include "server/draw/canvas.h"

#define PROPOSAL_COLOR 0xe8412cffU
#define REMOVED_COLOR 0xb067d6ffU
#define ADDED_SHADOW_COLOR 0x1f5fe0ffU
#define SHADOW_COLOR 0x545c68c0U
#define AREA_COLOR 0x00a651ffU
#define BUILDING_COLOR 0xb9bcc0ffU
#define SUNLIT_COLOR 0xffd23fffU
#define SHADED_COLOR 0x30508cffU
#define MAX_LEGEND_ENTRIES 4

struct study_figure {
    struct canvas canvas; /* covers the plan and the title block; owns the pixels */
    int plan_height;
};

struct legend_entry {
    uint32_t color;
    const char *label; /* NULL omits the entry */
};

struct figure_title_block {
    const char *title, *subtitle;
    const struct color_scale *scale; /* or NULL */
    struct legend_entry entries[MAX_LEGEND_ENTRIES];
};

/* Allocates a white figure. `height` excludes the title block. */
void figure_init(struct study_figure *figure, int width, int height, bool has_title_block, struct font *font);
void figure_clear(struct study_figure *figure);
struct image figure_get_image(const struct study_figure *figure);

/* Fills the plan with RGBX `colors`, lightened and desaturated so that it prints well and no roof resembles
 * the proposal. */
void figure_fill_desaturated(struct study_figure *figure, const uint8_t *colors);
/* Blends `color` over a pixel, with `opacity` from 0 to 1. */
void figure_blend_pixel(struct study_figure *figure, size_t pixel, uint32_t color, double opacity);
/* Blends `color` over a pixel, scaled by the pixel's brightness to preserve shading. */
void figure_tint_pixel(struct study_figure *figure, size_t pixel, uint32_t color, double opacity);
/* Draws lines at discontinuities of the top-down `depth`, such as roof edges. */
void figure_draw_depth_edges(struct study_figure *figure, const float *depth, double cell_size);
/* Draws the title block. `cell_size` is for its scale bar, and `north` for its arrow, which NaN omits. */
void figure_draw_title_block(struct study_figure *figure, const struct figure_title_block *title_block,
                             double cell_size, double north);
/* Draws the outlines of the study's areas, then the title block. */
void figure_annotate_plan(struct study_figure *figure, const struct figure_title_block *title_block,
                          const struct plan_frame *frame, const struct study *study);
/* Draws `text` on a white panel, centered above `position`. `size` is in pixels. */
void figure_draw_label(const struct study_figure *figure, struct canvas_point position, double size,
                       const char *text);
/* The size in pixels of the title block's text. */
double figure_get_em(const struct study_figure *figure);
