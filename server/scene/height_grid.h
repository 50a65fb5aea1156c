/* A regular horizontal grid of heights. Its owner defines what they measure, and whether each applies to a
 * node or to the cell that starts there. */
#pragma once

#include <stddef.h>

#include "common/view/scene_metadata.h"

struct height_grid {
    /* The node (column, row) is at origin + (column * cell_size, height, row * cell_size). */
    double origin[3], cell_size;
    int column_count, row_count;
    float heights[]; /* by row */
};

/* Sets every height to `initial_height`. Free the result with g_free. */
struct height_grid *height_grid_create(const double origin[3], double cell_size, int column_count,
                                       int row_count, float initial_height);

struct grid_range {
    int first_column, end_column, first_row, end_row;
};

/* Returns the nodes whose sample points are within the plan of `box`. A sample point is `sample_offset` cells
 * from its node along both axes: 0.5 for the center of a cell. */
struct grid_range height_grid_find_range(const struct height_grid *grid, const struct bounds *box,
                                         double sample_offset);

static inline size_t height_grid_count_nodes(const struct height_grid *grid)
{
    return (size_t)grid->column_count * (size_t)grid->row_count;
}
