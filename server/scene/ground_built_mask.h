/* A built mask has a bit for each cell of a ground grid, by row and least significant first: whether a
 * structure covers the cell's minimum corner. It tells the walls and trunks on roofs from the others. */
#pragma once

#include "server/scene/ground_grid.h"

static inline size_t built_mask_count_bytes(const struct height_grid *layout)
{
    return (height_grid_count_nodes(layout) + 7) / 8;
}

/* `vertices` are in the grid space of `layout`. */
void built_mask_add_triangle(uint8_t *mask, const struct height_grid *layout, double vertices[3][3]);

/* Returns for each cell of `layout` whether `models` together cover all its corners. Free it with g_free. */
bool *built_mask_find_interior_cells(const struct height_grid *layout, const struct scene_model *models,
                                     uint32_t model_count);
