#include "server/analysis/area_grid.h"

#include <math.h>

/* The cell size in meters, adjusted to keep the longer side between MIN_GRID_CELLS and MAX_GRID_CELLS, and
 * the rays of a long period near MAX_RAY_COUNT. */
#define DEFAULT_CELL_SIZE 0.25
#define MIN_GRID_CELLS 128
#define MAX_GRID_CELLS 1024
#define MAX_RAY_COUNT 2e8
/* An outline drawn around a roof overlaps its edge a little. */
#define MIN_ROOF_FRACTION 0.98
#define CELLS_PER_CHUNK 256

double area_grid_choose_cell_size(const struct ground_polygon *polygon, size_t direction_count)
{
    double side = fmax(polygon->max[0] - polygon->min[0], polygon->max[1] - polygon->min[1]);
    double size = fmax(DEFAULT_CELL_SIZE, sqrt(polygon->area * (double)direction_count / MAX_RAY_COUNT));
    return fmin(fmax(size, side / MAX_GRID_CELLS), side / MIN_GRID_CELLS);
}

/* A cell that a span covers in part is weighted by that part, and sampled at its middle. */
static void rasterize_polygon(const struct ground_polygon *polygon, double cell_size, GArray *sensors,
                              GArray *weights)
{
    double width = polygon->max[0] - polygon->min[0], depth = polygon->max[1] - polygon->min[1];
    int row_count = MAX((int)ceil(depth / cell_size - 1e-6), 1);
    double min_x = polygon->min[0] + (width - ceil(width / cell_size - 1e-6) * cell_size) / 2;
    g_autofree double *crossings = g_new(double, polygon->edge_count);
    for (int row = 0; row < row_count; row++) {
        double z = polygon->min[1] + (row + 0.5) * depth / row_count;
        size_t count = polygon_intersect_scanline(polygon, z, crossings);
        for (size_t i = 0; i + 1 < count; i += 2) {
            double start = (crossings[i] - min_x) / cell_size, end = (crossings[i + 1] - min_x) / cell_size;
            for (int column = (int)start; column < end; column++) {
                double left = fmax(start, column), right = fmin(end, column + 1);
                struct sensor sensor = {{min_x + (left + right) / 2 * cell_size, 0, z}, {0, 1, 0}};
                float weight = (float)(right - left);
                if (weight > 1e-6F) {
                    g_array_append_val(sensors, sensor);
                    g_array_append_val(weights, weight);
                }
            }
        }
    }
}

struct cell_class {
    uint8_t kind; /* enum ground_kind */
    bool is_assumed;
};

struct sampling_context {
    const struct site_model *model;
    struct sensor *sensors;
    struct cell_class *classes;
};

static void find_cell_surfaces(void *argument, size_t first, size_t end)
{
    const struct sampling_context *context = argument;
    struct ground_finder finder;
    ground_finder_init(&finder, context->model);
    for (size_t i = first; i < end; i++) {
        const double *position = context->sensors[i].position;
        struct ground_point point = ground_find_surface(&finder, position[0], position[2]);
        context->sensors[i] = point.sensor;
        context->classes[i] = (struct cell_class){point.kind, point.is_assumed};
    }
    ground_finder_clear(&finder);
}

static void select_measured_cells(struct area_grid *grid, const struct cell_class *classes, double area)
{
    double weights[GROUND_ROOF + 1] = {0}, assumed_weight = 0;
    for (size_t i = 0; i < grid->count; i++)
        weights[classes[i].kind] += grid->weights[i];
    double total_weight = weights[GROUND_NONE] + weights[GROUND_OPEN] + weights[GROUND_ROOF];
    grid->is_on_roof =
        weights[GROUND_ROOF] > MIN_ROOF_FRACTION * (weights[GROUND_OPEN] + weights[GROUND_ROOF]);
    enum ground_kind measured_kind = grid->is_on_roof ? GROUND_ROOF : GROUND_OPEN;
    size_t count = 0;
    for (size_t i = 0; i < grid->count; i++) {
        if (classes[i].kind != measured_kind)
            continue;
        assumed_weight += classes[i].is_assumed ? grid->weights[i] : 0;
        grid->sensors[count] = grid->sensors[i];
        grid->weights[count++] = grid->weights[i];
    }
    grid->count = count;
    grid->measured_area = area * (weights[measured_kind] / total_weight);
    grid->built_area = grid->is_on_roof ? 0 : area * (weights[GROUND_ROOF] / total_weight);
    grid->assumed_area = area * (assumed_weight / total_weight);
}

bool area_grid_init(struct area_grid *grid, struct analysis_task *task, const struct site_model *model,
                    const struct ground_polygon *polygon, double cell_size)
{
    GArray *sensors = g_array_new(FALSE, FALSE, sizeof(struct sensor));
    GArray *weights = g_array_new(FALSE, FALSE, sizeof(float));
    rasterize_polygon(polygon, cell_size, sensors, weights);
    *grid = (struct area_grid){.cell_size = cell_size, .count = sensors->len};
    grid->sensors = (struct sensor *)g_array_free(sensors, FALSE);
    grid->weights = (float *)g_array_free(weights, FALSE);
    if (grid->count == 0)
        return error_set(&task->error, ERROR_PARAMS, "polygon is too thin for a grid of %.2g m", cell_size);

    g_autofree struct cell_class *classes = g_new0(struct cell_class, grid->count);
    struct sampling_context context = {model, grid->sensors, classes};
    if (!analysis_task_run_loop(task, grid->count, CELLS_PER_CHUNK, find_cell_surfaces, &context) ||
        !ray_scene_check(model->rays, &task->error))
        return false;
    select_measured_cells(grid, classes, polygon->area);
    return grid->count > 0 ||
           error_set(&task->error, ERROR_PARAMS,
                     "polygon contains no ground: it is outside the model, and ground.visible is false");
}

void area_grid_clear(struct area_grid *grid)
{
    g_clear_pointer(&grid->sensors, g_free);
    g_clear_pointer(&grid->weights, g_free);
}

struct area_statistics area_grid_compute_statistics(const struct area_grid *grid, const double *hours,
                                                    double day_count, double threshold_hours)
{
    struct area_statistics statistics = {.min = INFINITY};
    double total_weight = 0;
    for (size_t i = 0; i < grid->count; i++) {
        double value = hours[i] / day_count;
        total_weight += grid->weights[i];
        statistics.mean += grid->weights[i] * value;
        statistics.share += value >= threshold_hours - HOURS_TOLERANCE ? grid->weights[i] : 0;
        statistics.min = MIN(statistics.min, value);
        statistics.max = MAX(statistics.max, value);
    }
    statistics.mean /= total_weight;
    statistics.share /= total_weight;
    return statistics;
}

double round_down_figure(double value, int decimals)
{
    double scale = pow(10, decimals);
    return floor(value * scale + 1e-6) / scale + 0.0;
}

double round_figure(double value, int decimals)
{
    double scale = pow(10, decimals);
    return round(value * scale) / scale + 0.0;
}
