/* A morphological opening of the highest surfaces removes whatever is narrower than its window, such as
 * buildings and trees, and keeps slopes. Objects that are classified as such are left out at any width. */
#include "server/import/preprocess/outdoor_level.h"

/* All in meters. */
#define WINDOW_RADIUS 50.0
#define MIN_TERRAIN_WIDTH 50.0 /* a narrower model with no ground is an object */
#define MIN_BURIAL_DEPTH 2.0F  /* the renderer's depth peeling climbs less by itself */

#define CELL_COUNT (OUTDOOR_GRID_SIZE * OUTDOOR_GRID_SIZE)

static bool has_unclassified_terrain(const struct model *model)
{
    bool has_unclassified = false;
    for (guint i = 0; i < model->object_classes->len; i++) {
        enum object_class object_class = model->object_classes->data[i];
        if (object_class == OBJECT_TERRAIN)
            return false;
        has_unclassified |= object_class == OBJECT_OTHER;
    }
    return has_unclassified;
}

/* Replaces each level by the minimum, or the maximum if `dilates`, within `radius` cells along x or z. */
static void filter_levels(float levels[CELL_COUNT], bool is_along_z, int radius, bool dilates)
{
    float input[CELL_COUNT];
    memcpy(input, levels, sizeof input);
    int stride = is_along_z ? OUTDOOR_GRID_SIZE : 1;
    for (int cell = 0; cell < CELL_COUNT; cell++) {
        int position = cell / stride % OUTDOOR_GRID_SIZE;
        for (int i = -MIN(radius, position); i <= MIN(radius, OUTDOOR_GRID_SIZE - 1 - position); i++) {
            float level = input[cell + i * stride];
            levels[cell] = dilates ? MAX(levels[cell], level) : MIN(levels[cell], level);
        }
    }
}

void outdoor_level_estimate(const struct model *model, const struct model_summary *summary,
                            const struct coverage_grid *grid, GArray *levels)
{
    const struct bounds *bulk = &summary->bulk_bounds;
    double extent[2] = {bulk->max[0] - bulk->min[0], bulk->max[2] - bulk->min[2]};
    if (!has_unclassified_terrain(model) ||
        (!summary->has_ground && fmin(extent[0], extent[1]) < MIN_TERRAIN_WIDTH))
        return;
    float opened[CELL_COUNT], bottoms[CELL_COUNT];
    coverage_grid_downsample(grid, summary->has_ground, OUTDOOR_GRID_SIZE, bottoms, opened);
    /* The dilation's extra cell restores what downsampling eroded. */
    for (int dilates = 0; dilates < 2; dilates++)
        for (int axis = 0; axis < 2; axis++) {
            double radius = fmin(ceil(WINDOW_RADIUS / extent[axis] * OUTDOOR_GRID_SIZE), OUTDOOR_GRID_SIZE);
            filter_levels(opened, axis, (int)radius + dilates, dilates);
        }
    bool is_needed = false;
    for (int cell = 0; cell < CELL_COUNT; cell++)
        is_needed |=
            summary->has_ground ? opened[cell] > bottoms[cell] + MIN_BURIAL_DEPTH : opened[cell] >= 0;
    if (is_needed)
        g_array_append_vals(levels, opened, CELL_COUNT);
}
