#include "server/scene/outdoor_level_map.h"

#include <float.h>
#include <math.h>

#include "server/scene/bounds.h"

#define MAP_SIDE 256 /* cells along the scene's longer side */

static void add_model(struct height_grid *map, const struct scene_model *row)
{
    struct bounds box = bounds_translate(&row->model->summary->bulk_bounds, row->offset);
    struct grid_range range = height_grid_find_range(map, &box, 0.5);
    for (int z = range.first_row; z < range.end_row; z++)
        for (int x = range.first_column; x < range.end_column; x++) {
            int source[2];
            for (size_t axis = 0; axis < 2; axis++) {
                double center = map->origin[2 * axis] + ((axis ? z : x) + 0.5) * map->cell_size;
                double fraction = (center - box.min[2 * axis]) / (box.max[2 * axis] - box.min[2 * axis]);
                source[axis] = (int)fmin(fmax(fraction * OUTDOOR_GRID_SIZE, 0), OUTDOOR_GRID_SIZE - 1);
            }
            float level = row->model->outdoor_levels[source[1] * OUTDOOR_GRID_SIZE + source[0]];
            float *height = &map->heights[z * map->column_count + x];
            if (level >= 0)
                *height = fmaxf(*height, level + (float)(box.min[1] - map->origin[1]));
        }
}

struct height_grid *outdoor_level_map_create(const struct scene_model *models, uint32_t model_count,
                                             const struct scene_metadata *metadata)
{
    const struct bounds *bulk = &metadata->bulk_bounds;
    double cell_size = bounds_get_width(bulk) / MAP_SIDE;
    struct height_grid *map = NULL;
    for (const struct scene_model *row = models; cell_size > 0 && row < models + model_count; row++) {
        if (!row->model->outdoor_levels)
            continue;
        if (!map)
            map = height_grid_create((double[]){bulk->min[0], metadata->origin[1], bulk->min[2]}, cell_size,
                                     MAP_SIDE, MAP_SIDE, -FLT_MAX);
        add_model(map, row);
    }
    return map;
}
