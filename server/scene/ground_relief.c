/* Heights are inverse distance weighted with a power of 4, at which the nearest walls dominate. A convolution
 * pyramid (Farbman et al. 2011) approximates that kernel in time linear in the node count. */
#include "server/scene/ground_relief.h"

#include <glib.h>

#include "common/base/compare.h"
#include "common/base/dvec3.h"
#include "common/gpu/pass_layout.h"
#include "server/scene/bounds.h"
#include "server/scene/ground_built_mask.h"
#include "server/scene/ground_filter.h"
#include "server/scene/ground_trunks.h"

/* All in meters. */
#define MIN_SCENE_SIZE 50.0 /* a smaller scene is one object, whose walls need not stand on the ground */
#define LEVEL_TOLERANCE 0.1

#define COARSER_LEVEL_WEIGHT (1.0F / 16) /* 1 / distance^4, at twice the distance */

struct weighted_sum {
    float height, weight; /* `height` is multiplied by `weight` */
};

struct pyramid_level {
    struct weighted_sum *nodes;
    int column_count, row_count;
};

static void add_weighted(struct weighted_sum *sum, struct weighted_sum term, float factor)
{
    sum->height += factor * term.height;
    sum->weight += factor * term.weight;
}

/* Returns the node of `coarse` that is `tap`, from 0 to 3, of the bilinear filter for a node of the finer
 * level. */
static struct weighted_sum *get_coarse_node(const struct pyramid_level *coarse, int column, int row, int tap)
{
    int coarse_column = column / 2 + (tap & 1 ? column % 2 * 2 - 1 : 0);
    int coarse_row = row / 2 + (tap & 2 ? row % 2 * 2 - 1 : 0);
    return &coarse->nodes[CLAMP(coarse_row, 0, coarse->row_count - 1) * coarse->column_count +
                          CLAMP(coarse_column, 0, coarse->column_count - 1)];
}

/* Replaces each node by the weighted sum of all nodes. */
static void convolve_level(const struct pyramid_level *level)
{
    static const float tap_weights[4] = {9.0F / 16, 3.0F / 16, 3.0F / 16, 1.0F / 16};
    if (level->column_count == 1 && level->row_count == 1)
        return;
    struct pyramid_level coarse = {NULL, (level->column_count + 1) / 2, (level->row_count + 1) / 2};
    coarse.nodes = g_new0(struct weighted_sum, (size_t)coarse.column_count * coarse.row_count);
    const struct weighted_sum *input = level->nodes;
    for (int row = 0; row < level->row_count; row++)
        for (int column = 0; column < level->column_count; column++, input++)
            for (int tap = 0; tap < 4 && input->weight > 0; tap++)
                add_weighted(get_coarse_node(&coarse, column, row, tap), *input, tap_weights[tap]);
    convolve_level(&coarse);
    struct weighted_sum *output = level->nodes;
    for (int row = 0; row < level->row_count; row++)
        for (int column = 0; column < level->column_count; column++, output++)
            for (int tap = 0; tap < 4; tap++)
                add_weighted(output, *get_coarse_node(&coarse, column, row, tap),
                             COARSER_LEVEL_WEIGHT * tap_weights[tap]);
    g_free(coarse.nodes);
}

/* Returns a grid over `models` with the lowest of their wall bases in each cell. */
static struct ground_grid collect_wall_bases(const struct scene_model *models, uint32_t model_count,
                                             const struct bounds *bulk_bounds)
{
    struct bounds bounds = EMPTY_BOUNDS;
    const struct scene_model *reference = NULL; /* the first with walls */
    for (const struct scene_model *model = models; model < models + model_count; model++) {
        struct bounds box = bounds_translate(&model->model->summary->bounds, model->offset);
        bounds_merge(&bounds, &box);
        reference = !reference && model->model->wall_base_count > 0 ? model : reference;
    }
    reference = reference ? reference : models;
    double source_origin[3];
    dvec3_add_scaled(reference->model->summary->source_origin, reference->offset, 1, source_origin);
    struct height_grid layout = ground_grid_compute_layout(&bounds, bulk_bounds, source_origin);
    struct ground_grid grid = ground_grid_create(&layout);
    for (const struct scene_model *model = models; model < models + model_count; model++)
        for (uint32_t i = 0; i < model->model->wall_base_count; i++)
            ground_grid_add_base(&grid,
                                 ground_grid_locate_base(&layout, model, &model->model->wall_bases[i]));
    return grid;
}

/* Whether all bases of `grid` are within LEVEL_TOLERANCE of `height`, which is in world space. */
static bool are_bases_level(const struct height_grid *grid, double height)
{
    for (size_t i = 0, node_count = height_grid_count_nodes(grid); i < node_count; i++)
        if (isfinite(grid->heights[i]) && fabs(grid->origin[1] + grid->heights[i] - height) > LEVEL_TOLERANCE)
            return false;
    return true;
}

/* Returns the median height of the bases of `grid` in world space, or NAN if it has none. */
static double find_median_height(const struct height_grid *grid)
{
    g_autoptr(GArray) heights = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0, node_count = height_grid_count_nodes(grid); i < node_count; i++)
        if (isfinite(grid->heights[i]))
            g_array_append_vals(heights, &(double){grid->origin[1] + grid->heights[i]}, 1);
    g_array_sort(heights, compare_doubles);
    return heights->len > 0 ? g_array_index(heights, double, (heights->len - 1) / 2) : NAN;
}

/* Distributes each base bilinearly to the nodes around it. On a slope, the lowest base of a large cell is at
 * its lower side, and would make that cell's node too low. */
static void splat_bases(struct weighted_sum *sums, const struct ground_grid *bases)
{
    const struct height_grid *grid = bases->lowest;
    for (int row = 0, node = 0; row < grid->row_count; row++)
        for (int column = 0; column < grid->column_count; column++, node++)
            for (int tap = 0; tap < 4 && isfinite(grid->heights[node]); tap++) {
                float x = bases->offsets[node][0], z = bases->offsets[node][1];
                int tap_column = CLAMP(column + (tap & 1) * (x < 0 ? -1 : 1), 0, grid->column_count - 1);
                int tap_row = CLAMP(row + (tap >> 1) * (z < 0 ? -1 : 1), 0, grid->row_count - 1);
                add_weighted(&sums[tap_row * grid->column_count + tap_column],
                             (struct weighted_sum){grid->heights[node], 1},
                             (tap & 1 ? fabsf(x) : 1 - fabsf(x)) * (tap & 2 ? fabsf(z) : 1 - fabsf(z)));
            }
}

/* Returns the heights that the bases interpolate. `trunks` may be NULL. Free the result with g_free. */
static struct height_grid *interpolate_bases(const struct ground_grid *walls,
                                             const struct ground_grid *trunks)
{
    const struct height_grid *layout = walls->lowest;
    size_t node_count = height_grid_count_nodes(layout);
    g_autofree struct weighted_sum *sums = g_new0(struct weighted_sum, node_count);
    splat_bases(sums, walls);
    if (trunks)
        splat_bases(sums, trunks);
    convolve_level(&(struct pyramid_level){sums, layout->column_count, layout->row_count});
    struct height_grid *grid =
        height_grid_create(layout->origin, layout->cell_size, layout->column_count, layout->row_count, 0);
    for (size_t i = 0; i < node_count; i++)
        grid->heights[i] = sums[i].height / sums[i].weight;
    return grid;
}

/* Takes ownership of `grid`, and moves its origin to its lowest node. */
static struct ground_relief *create_relief(struct height_grid *grid, double median_height)
{
    size_t node_count = height_grid_count_nodes(grid);
    float min_height = INFINITY;
    for (size_t i = 0; i < node_count; i++)
        min_height = MIN(min_height, grid->heights[i]);
    grid->origin[1] += min_height;
    struct ground_relief *relief = g_new(struct ground_relief, 1);
    *relief = (struct ground_relief){.grid = grid, .median_height = median_height};
    for (size_t i = 0; i < node_count; i++) {
        grid->heights[i] -= min_height;
        relief->max_height = MAX(relief->max_height, grid->heights[i]);
    }
    return relief;
}

static bool has_trunks(const struct scene_model *models, uint32_t model_count)
{
    for (uint32_t i = 0; i < model_count; i++)
        if (models[i].model->trunk_base_count > 0)
            return true;
    return false;
}

bool ground_relief_accepts_trunks_of(const struct scene *added)
{
    return has_trunks(added->models, added->model_count) &&
           bounds_get_width(&added->metadata->bulk_bounds) >= MIN_SCENE_SIZE;
}

struct ground_relief *ground_relief_create(const struct scene_model *models, uint32_t site_model_count,
                                           uint32_t model_count, const struct scene_metadata *metadata)
{
    if (metadata->has_ground || bounds_get_width(&metadata->bulk_bounds) < MIN_SCENE_SIZE)
        return NULL;
    struct ground_grid walls = collect_wall_bases(models, site_model_count, &metadata->bulk_bounds);
    g_autofree bool *is_interior = built_mask_find_interior_cells(walls.lowest, models, site_model_count);
    if (!are_bases_level(walls.lowest, metadata->ground_height))
        ground_filter_remove_elevated_bases(walls.lowest, is_interior);
    double wall_height = find_median_height(walls.lowest);
    bool has_walls = !isnan(wall_height);

    /* Level walls mean a model without elevations, whose trees are no evidence of a slope. */
    struct ground_grid trunks = {0};
    if (has_trunks(models, model_count) && !(has_walls && are_bases_level(walls.lowest, wall_height))) {
        g_autofree struct height_grid *wall_ground = has_walls ? interpolate_bases(&walls, NULL) : NULL;
        trunks = ground_trunks_select(walls.lowest, has_walls ? wall_ground->heights : NULL, is_interior,
                                      models, model_count);
    }
    struct ground_relief *relief = NULL;
    if (!are_bases_level(walls.lowest, metadata->ground_height) ||
        (trunks.lowest && !are_bases_level(trunks.lowest, metadata->ground_height)))
        relief = create_relief(interpolate_bases(&walls, trunks.lowest ? &trunks : NULL),
                               has_walls ? wall_height : find_median_height(trunks.lowest));
    ground_grid_clear(&walls);
    ground_grid_clear(&trunks);
    return relief;
}

void ground_relief_free(struct ground_relief *relief)
{
    if (relief)
        g_free(relief->grid);
    g_free(relief);
}

double ground_relief_get_height(const struct ground_relief *relief, double x, double z)
{
    const struct height_grid *grid = relief->grid;
    double u = fmin(fmax((x - grid->origin[0]) / grid->cell_size, 0), grid->column_count - 1);
    double v = fmin(fmax((z - grid->origin[2]) / grid->cell_size, 0), grid->row_count - 1);
    int column = MIN((int)u, grid->column_count - 2), row = MIN((int)v, grid->row_count - 2);
    double heights[2];
    for (int i = 0; i < 2; i++) {
        const float *pair = &grid->heights[(row + i) * grid->column_count + column];
        heights[i] = pair[0] + (u - column) * (pair[1] - pair[0]);
    }
    return grid->origin[1] + heights[0] + (v - row) * (heights[1] - heights[0]);
}

/* A point of a ray, with its height above the ground. */
struct ray_sample {
    double distance, clearance;
};

static struct ray_sample sample_ray(const struct ground_relief *relief, const double origin[3],
                                    const double direction[3], double distance)
{
    double point[3];
    dvec3_add_scaled(origin, direction, distance, point);
    return (struct ray_sample){distance, point[1] - ground_relief_get_height(relief, point[0], point[2])};
}

double ground_relief_intersect_ray(const struct ground_relief *relief, const double origin[3],
                                   const double direction[3], double max_distance)
{
    /* Clip the ray to the slab between the lowest and the highest node. */
    double descent = direction[1] == 0 ? -1e-9 : -direction[1], height = origin[1] - relief->grid->origin[1];
    double top = (height - relief->max_height - RELIEF_SLAB_MARGIN) / descent,
           bottom = (height + RELIEF_SLAB_MARGIN) / descent;
    double start = fmax(fmin(top, bottom), 0), end = fmin(fmax(top, bottom), max_distance);
    struct ray_sample above = sample_ray(relief, origin, direction, start), below = above;
    if (!(start < end && above.clearance > 0))
        return INFINITY;

    double horizontal = fmax(hypot(direction[0], direction[2]), 1e-9);
    for (int step = 1; below.clearance > 0; step++) {
        if (below.distance >= end)
            return INFINITY;
        above = below;
        double min_length =
            fmax(relief->grid->cell_size / horizontal, RELIEF_STEP_GROWTH * (above.distance - start));
        double length = fmax(above.clearance / (fabs(descent) + horizontal), min_length);
        below = sample_ray(relief, origin, direction,
                           step < RELIEF_MAX_STEPS ? fmin(above.distance + length, end) : end);
    }

    struct ray_sample root = below;
    for (int step = 0; step < RELIEF_REFINEMENT_STEPS; step++) { /* regula falsi */
        double fraction = above.clearance / (above.clearance - below.clearance);
        root = sample_ray(relief, origin, direction,
                          above.distance + fraction * (below.distance - above.distance));
        *(root.clearance > 0 ? &above : &below) = root;
    }
    return root.distance;
}
