#include "server/scene/height_grid.h"

#include <glib.h>
#include <math.h>

struct height_grid *height_grid_create(const double origin[3], double cell_size, int column_count,
                                       int row_count, float initial_height)
{
    struct height_grid header = {{origin[0], origin[1], origin[2]}, cell_size, column_count, row_count};
    size_t node_count = height_grid_count_nodes(&header);
    struct height_grid *grid = g_malloc(sizeof *grid + node_count * sizeof *grid->heights);
    *grid = header;
    for (size_t i = 0; i < node_count; i++)
        grid->heights[i] = initial_height;
    return grid;
}

/* Returns the first column (axis 0) or row (axis 2) whose sample point is at or after `position`. */
static int find_first_sample(const struct height_grid *grid, const double position[3], int axis,
                             double sample_offset)
{
    double index = ceil((position[axis] - grid->origin[axis]) / grid->cell_size - sample_offset);
    return (int)fmin(fmax(index, 0), axis == 0 ? grid->column_count : grid->row_count);
}

struct grid_range height_grid_find_range(const struct height_grid *grid, const struct bounds *box,
                                         double sample_offset)
{
    return (struct grid_range){find_first_sample(grid, box->min, 0, sample_offset),
                               find_first_sample(grid, box->max, 0, sample_offset),
                               find_first_sample(grid, box->min, 2, sample_offset),
                               find_first_sample(grid, box->max, 2, sample_offset)};
}
