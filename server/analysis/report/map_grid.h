/* A grid of sensors over a plan, coarser than its pixels. */
#pragma once

#include "server/analysis/report/plan_frame.h"
#include "server/analysis/report/surface_image.h"

struct map_grid {
    struct plan_frame frame;
    size_t cell_count;
    const struct site_model *model;
    bool on_top;                /* sensors are on roofs and treetops, not on the ground beneath */
    struct ground_point *cells; /* in rows from the north */
};

/* Both set task->error on failure. Clear the grid in either case. */
bool map_grid_init(struct map_grid *grid, struct analysis_task *task, const struct site_model *model,
                   const struct plan_frame *frame, bool on_top);
/* Sets `hours` for each cell of `kind`, inside `polygon` unless that is NULL, and to NaN for the others. */
bool map_grid_compute_hours(const struct map_grid *grid, const struct study *study,
                            const struct study_date *date, enum ground_kind kind,
                            const struct ground_polygon *polygon, float *hours);
void map_grid_clear(struct map_grid *grid);

/* Returns the cell to show at a pixel of `image`, a plan of the same extent: the nearest, unless a neighbor
 * is on the pixel's own surface. That keeps the outlines of buildings sharp. */
size_t map_grid_find_cell(const struct map_grid *grid, const struct surface_image *image, size_t pixel);
