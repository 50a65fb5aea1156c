#include "server/scene/ground_summary.h"

#include <glib.h>

#include "server/scene/bounds.h"

#define MIN_GROUND_FRACTION 0.5   /* of the largest layer's footprint */
#define DISTRICT_SIZE 100         /* meters; a scene this wide is treated as buildings on uneven terrain */
#define TERRAIN_CASTER_WEIGHT 0.1 /* a model with ground may be bare terrain, which has no typical caster */

struct weighted_value {
    double value, weight;
};

static int compare_values(const void *a, const void *b)
{
    double first = ((const struct weighted_value *)a)->value,
           second = ((const struct weighted_value *)b)->value;
    return (first > second) - (first < second);
}

static double compute_weighted_quantile(GArray *samples, double fraction)
{
    g_array_sort(samples, compare_values);
    const struct weighted_value *sorted = (const struct weighted_value *)samples->data;
    double remaining_weight = 0;
    for (guint i = 0; i < samples->len; i++)
        remaining_weight += fraction * sorted[i].weight;
    guint index = 0;
    while (index + 1 < samples->len && remaining_weight > sorted[index].weight)
        remaining_weight -= sorted[index++].weight;
    return sorted[index].value;
}

/* Returns the index in a model's stored coverage, which spans `box`, for cell `index` of a grid over `bulk`.
 * Returns -1 outside `box`. */
static int find_stored_index(const struct bounds *box, const struct bounds *bulk, int axis, int index)
{
    double center =
        bulk->min[axis] + (index + 0.5) / COVERAGE_GRID_SIZE * (bulk->max[axis] - bulk->min[axis]);
    double position = (center - box->min[axis]) / (box->max[axis] - box->min[axis]) * STORED_COVERAGE_SIZE;
    return position >= 0 && position < STORED_COVERAGE_SIZE ? (int)position : -1;
}

/* Tests the models as if they were one. A file that is cut along the borders of objects, or that has only one
 * theme such as the roads, is too ragged to have a ground by itself. */
static bool has_combined_ground(const struct scene_model *models, uint32_t model_count,
                                const struct bounds *bulk)
{
    struct ground_coverage coverage = {0};
    for (const struct scene_model *row = models; row < models + model_count; row++) {
        const struct model_summary *summary = row->model->summary;
        struct bounds box = bounds_translate(&summary->bulk_bounds, row->offset);
        for (int z = 0; z < COVERAGE_GRID_SIZE; z++) {
            int source_z = find_stored_index(&box, bulk, 2, z);
            for (int x = 0; source_z >= 0 && x < COVERAGE_GRID_SIZE; x++) {
                int source_x = find_stored_index(&box, bulk, 0, x);
                coverage.flags[z][x] |= source_x >= 0 ? summary->coverage[source_z][source_x] : 0;
            }
        }
    }
    return ground_coverage_has_few_holes(&coverage) && ground_coverage_is_ground_widespread(&coverage);
}

void ground_summary_combine_models(const struct scene_model *models, uint32_t model_count,
                                   struct scene_metadata *metadata)
{
    const struct bounds *bulk = &metadata->bulk_bounds;
    g_autoptr(GArray) ground_heights = g_array_new(FALSE, FALSE, sizeof(struct weighted_value));
    g_autoptr(GArray) caster_heights = g_array_new(FALSE, FALSE, sizeof(struct weighted_value));
    double layer_areas[SCENE_MAX_LAYERS] = {0};
    double max_layer_area = 0, ground_area = 0;
    for (const struct scene_model *row = models; row < models + model_count; row++) {
        const struct model_summary *summary = row->model->summary;
        struct bounds box = bounds_translate(&summary->bulk_bounds, row->offset);
        if (bounds_compute_protrusion(&box, bulk) > 0)
            continue;
        double area = (box.max[0] - box.min[0]) * (box.max[2] - box.min[2]);
        layer_areas[row->layer] += area;
        max_layer_area = fmax(max_layer_area, layer_areas[row->layer]);
        ground_area += summary->has_ground ? area : 0;
        struct weighted_value ground = {summary->ground_height + row->offset[1], area};
        struct weighted_value caster = {summary->caster_height,
                                        area * (summary->has_ground ? TERRAIN_CASTER_WEIGHT : 1)};
        g_array_append_val(ground_heights, ground);
        g_array_append_val(caster_heights, caster);
    }

    bool is_district = fmin(bulk->max[0] - bulk->min[0], bulk->max[2] - bulk->min[2]) >= DISTRICT_SIZE;
    metadata->has_ground = (ground_area > 0 && ground_area >= MIN_GROUND_FRACTION * max_layer_area) ||
                           (model_count > 1 && is_district && has_combined_ground(models, model_count, bulk));

    /* In a district the median keeps one low model from lowering the added ground beneath all others. */
    metadata->ground_height =
        compute_weighted_quantile(ground_heights, is_district && !metadata->has_ground ? 0.5 : 0);
    metadata->caster_height = compute_weighted_quantile(caster_heights, 0.5);
}
