#include "server/scene/ground_built_mask.h"

#include <glib.h>
#include <math.h>

#include "server/scene/bounds.h"

/* In millimeters. A corner is sampled this far before its position, so that the samples lie on both sides of
 * a wall on the cell's border. */
#define SAMPLE_SHIFT 0.5
#define SPAN_MARGIN 1e-3 /* millimeters; closes the crack between two triangles */

/* Returns the index of the first sample at or after `coordinate`, from 0 to `count`. */
static int find_first_sample(const struct height_grid *layout, double coordinate, int count)
{
    double index = ceil((coordinate + SAMPLE_SHIFT) / (layout->cell_size * MILLIMETERS_PER_METER));
    return index > 0 ? (int)MIN(index, count) : 0;
}

void built_mask_add_triangle(uint8_t *mask, const struct height_grid *layout, double vertices[3][3])
{
    double min_z = MIN(MIN(vertices[0][2], vertices[1][2]), vertices[2][2]);
    double max_z = MAX(MAX(vertices[0][2], vertices[1][2]), vertices[2][2]);
    int end_row = find_first_sample(layout, max_z, layout->row_count);
    for (int row = find_first_sample(layout, min_z, layout->row_count); row < end_row; row++) {
        /* The span is between the two edges that cross the row. */
        double z = row * layout->cell_size * MILLIMETERS_PER_METER - SAMPLE_SHIFT;
        double min_x = INFINITY, max_x = -INFINITY;
        for (int i = 0; i < 3; i++) {
            const double *start = vertices[i], *end = vertices[(i + 1) % 3];
            if ((start[2] < z) == (end[2] < z))
                continue;
            double x = start[0] + (z - start[2]) / (end[2] - start[2]) * (end[0] - start[0]);
            min_x = MIN(min_x, x);
            max_x = MAX(max_x, x);
        }
        int row_start = row * layout->column_count;
        int end_cell = row_start + find_first_sample(layout, max_x + SPAN_MARGIN, layout->column_count);
        for (int cell = row_start + find_first_sample(layout, min_x - SPAN_MARGIN, layout->column_count);
             cell < end_cell; cell++)
            mask[cell / 8] |= 1 << cell % 8;
    }
}

/* Sets `is_covered` for each cell of `layout` whose minimum corner is set in the mask of `model`. */
static void add_model(bool *is_covered, const struct height_grid *layout, const struct scene_model *model)
{
    const struct model_summary *summary = model->model->summary;
    struct height_grid source =
        ground_grid_compute_layout(&summary->bounds, &summary->bulk_bounds, summary->source_origin);
    if (model->model->built_mask_bytes != built_mask_count_bytes(&source))
        return;
    struct bounds box = bounds_translate(&summary->bounds, model->offset);
    struct grid_range range = height_grid_find_range(layout, &box, -0.5);
    double scale = layout->cell_size / source.cell_size, first_corner[3]; /* in the cells of `source` */
    for (int axis = 0; axis < 3; axis += 2)
        first_corner[axis] =
            (layout->origin[axis] - model->offset[axis] - source.origin[axis]) / source.cell_size +
            (1 - scale) / 2;
    /* The range is extended by a cell, because a corner on the bounds may be rounded to either side. */
    for (int row = range.first_row; row < MIN(range.end_row + 1, layout->row_count); row++)
        for (int column = range.first_column; column < MIN(range.end_column + 1, layout->column_count);
             column++) {
            double x = rint(first_corner[0] + column * scale), z = rint(first_corner[2] + row * scale);
            if (!(x >= 0 && x < source.column_count && z >= 0 && z < source.row_count))
                continue;
            int cell = (int)z * source.column_count + (int)x;
            is_covered[row * layout->column_count + column] |=
                model->model->built_mask[cell / 8] >> cell % 8 & 1;
        }
}

bool *built_mask_find_interior_cells(const struct height_grid *layout, const struct scene_model *models,
                                     uint32_t model_count)
{
    size_t count = height_grid_count_nodes(layout), stride = (size_t)layout->column_count;
    bool *cells = g_new0(bool, count);
    for (uint32_t i = 0; i < model_count; i++)
        add_model(cells, layout, &models[i]);
    /* Each cell reads only later ones, so this works in place. */
    for (size_t i = 0; i < count; i++)
        cells[i] = cells[i] && (i + 1) % stride != 0 && i + stride < count && cells[i + 1] &&
                   cells[i + stride] && cells[i + stride + 1];
    return cells;
}
