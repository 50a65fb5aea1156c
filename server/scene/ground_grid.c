#include "server/scene/ground_grid.h"

#include <glib.h>
#include <math.h>

#define MAX_NODE_COUNT (1 << 23)
#define MAX_GRID_SIDE 8000
#define MARGIN_CELLS 16
#define MAX_HEIGHT 1e9 /* meters; rejects a damaged value */

static double compute_cell_size(const struct bounds *bounds)
{
    double width = bounds->max[0] - bounds->min[0], depth = bounds->max[2] - bounds->min[2];
    double min_size = fmax(sqrt(fabs(width * depth) / MAX_NODE_COUNT), fmax(width, depth) / MAX_GRID_SIDE);
    double cell_size = GROUND_MIN_CELL_SIZE;
    while (cell_size < min_size)
        cell_size *= 2;
    return cell_size;
}

static double round_to_millimeters(double meters)
{
    return rint(meters * MILLIMETERS_PER_METER);
}

struct height_grid ground_grid_compute_layout(const struct bounds *bounds, const struct bounds *bulk_bounds,
                                              const double source_origin[3])
{
    struct height_grid layout = {.cell_size = compute_cell_size(bulk_bounds)};
    const struct bounds *box = compute_cell_size(bounds) == layout.cell_size ? bounds : bulk_bounds;
    double cell_millimeters = layout.cell_size * MILLIMETERS_PER_METER;
    for (int axis = 0; axis < 3; axis += 2) {
        double first = floor(round_to_millimeters(box->min[axis] - source_origin[axis]) / cell_millimeters);
        double last = floor(round_to_millimeters(box->max[axis] - source_origin[axis]) / cell_millimeters);
        layout.origin[axis] = source_origin[axis] + (first - MARGIN_CELLS + 0.5) * layout.cell_size;
        *(axis == 0 ? &layout.column_count : &layout.row_count) =
            (int)CLAMP(last - first, 0, MAX_GRID_SIDE + 1) + 1 + 2 * MARGIN_CELLS;
    }
    layout.origin[1] = source_origin[1] +
                       round_to_millimeters(bulk_bounds->min[1] - source_origin[1]) / MILLIMETERS_PER_METER;
    return layout;
}

void ground_grid_snap_point(const struct height_grid *layout, const double world[3], double point[3])
{
    for (int axis = 0; axis < 3; axis++)
        point[axis] = round_to_millimeters(world[axis] - layout->origin[axis] +
                                           (axis == 1 ? 0 : layout->cell_size / 2));
}

struct ground_grid ground_grid_create(const struct height_grid *layout)
{
    return (struct ground_grid){height_grid_create(layout->origin, layout->cell_size, layout->column_count,
                                                   layout->row_count, INFINITY),
                                g_malloc0_n(height_grid_count_nodes(layout), sizeof(float[2]))};
}

void ground_grid_clear(struct ground_grid *grid)
{
    g_clear_pointer(&grid->lowest, g_free);
    g_clear_pointer(&grid->offsets, g_free);
}

struct located_base ground_grid_locate_point(const struct height_grid *layout, const double point[3])
{
    double position[2], height = point[1] / MILLIMETERS_PER_METER; /* `position` is in cells */
    for (size_t i = 0; i < 2; i++)
        position[i] = (floor(point[2 * i] / (GROUND_MIN_CELL_SIZE * MILLIMETERS_PER_METER)) + 0.5) *
                      GROUND_MIN_CELL_SIZE / layout->cell_size;
    if (!(position[0] >= 0 && position[0] < layout->column_count && position[1] >= 0 &&
          position[1] < layout->row_count && fabs(height) < MAX_HEIGHT))
        return (struct located_base){.node = -1};
    int column = (int)position[0], row = (int)position[1];
    return (struct located_base){row * layout->column_count + column,
                                 (float)height,
                                 {(float)(position[0] - column - 0.5), (float)(position[1] - row - 0.5)}};
}

struct located_base ground_grid_locate_base(const struct height_grid *layout, const struct scene_model *model,
                                            const struct wall_base *base)
{
    double world[3], point[3];
    for (int axis = 0; axis < 3; axis++)
        world[axis] =
            model->model->summary->bulk_bounds.min[axis] + model->offset[axis] + base->position[axis];
    ground_grid_snap_point(layout, world, point);
    return ground_grid_locate_point(layout, point);
}

void ground_grid_add_base(struct ground_grid *grid, struct located_base base)
{
    if (base.node < 0)
        return;
    float *height = &grid->lowest->heights[base.node], *offset = grid->offsets[base.node];
    bool wins_tie = base.offset[0] != offset[0] ? base.offset[0] < offset[0] : base.offset[1] < offset[1];
    if (base.height < *height || (base.height == *height && wins_tie)) {
        *height = base.height;
        memcpy(offset, base.offset, sizeof base.offset);
    }
}
