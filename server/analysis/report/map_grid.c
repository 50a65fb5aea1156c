#include "server/analysis/report/map_grid.h"

#define CELLS_PER_CHUNK 512
#define MERGE_DEGREES 2.0 /* the suns of a range of days are merged to this resolution */
#define HEIGHT_TOLERANCE 1.0

static void find_cell_surfaces(void *argument, size_t first, size_t end)
{
    const struct map_grid *grid = argument;
    struct ground_finder finder;
    ground_finder_init(&finder, grid->model);
    for (size_t i = first; i < end; i++) {
        size_t row = i / grid->frame.width, column = i % grid->frame.width;
        double x = plan_frame_to_world(&grid->frame, 0, (double)column + 0.5),
               z = plan_frame_to_world(&grid->frame, 1, (double)row + 0.5);
        grid->cells[i] = grid->on_top ? ground_find_top(&finder, x, z) : ground_find_surface(&finder, x, z);
    }
    ground_finder_clear(&finder);
}

bool map_grid_init(struct map_grid *grid, struct analysis_task *task, const struct site_model *model,
                   const struct plan_frame *frame, bool on_top)
{
    size_t count = (size_t)frame->width * frame->height;
    *grid = (struct map_grid){*frame, count, model, on_top, g_new0(struct ground_point, count)};
    return analysis_task_run_loop(task, count, CELLS_PER_CHUNK, find_cell_surfaces, grid) &&
           ray_scene_check(model->rays, &task->error);
}

/* Sets `hours` to 0 for the selected cells, whose sensors it appends, and to NaN for the others. */
static void select_cells(const struct map_grid *grid, enum ground_kind kind,
                         const struct ground_polygon *polygon, float *hours, GArray *sensors)
{
    g_autofree double *crossings = polygon ? g_new(double, polygon->edge_count) : NULL;
    for (int row = 0; row < grid->frame.height; row++) {
        size_t count = polygon ? polygon_intersect_scanline(
                                     polygon, plan_frame_to_world(&grid->frame, 1, row + 0.5), crossings)
                               : 0;
        size_t passed_count = 0;
        for (int column = 0; column < grid->frame.width; column++) {
            size_t cell = (size_t)row * grid->frame.width + column;
            while (passed_count < count &&
                   crossings[passed_count] < plan_frame_to_world(&grid->frame, 0, column + 0.5))
                passed_count++;
            bool is_selected = grid->cells[cell].kind == kind && (!polygon || passed_count % 2);
            hours[cell] = is_selected ? 0 : NAN;
            if (is_selected)
                g_array_append_val(sensors, grid->cells[cell].sensor);
        }
    }
}

bool map_grid_compute_hours(const struct map_grid *grid, const struct study *study,
                            const struct study_date *date, enum ground_kind kind,
                            const struct ground_polygon *polygon, float *hours)
{
    GArray *directions = study_sample_suns(study, date, 0, date->day_count, study->area_min_elevation);
    if (date->day_count > 1)
        directions_merge(directions, MERGE_DEGREES);
    struct direction_set suns;
    direction_set_init(&suns, directions, false);
    g_autoptr(GArray) sensors = g_array_new(FALSE, FALSE, sizeof(struct sensor));
    select_cells(grid, kind, polygon, hours, sensors);
    g_autofree double *values = g_new0(double, sensors->len + 1);
    bool succeeded =
        direction_set_evaluate(&suns, study->task, grid->model->rays, (const struct sensor *)sensors->data,
                               sensors->len, (double *[]){values, NULL});
    direction_set_clear(&suns);
    for (size_t cell = 0, index = 0; cell < grid->cell_count; cell++)
        if (!isnan(hours[cell]))
            hours[cell] = (float)values[index++];
    return succeeded;
}

void map_grid_clear(struct map_grid *grid)
{
    g_clear_pointer(&grid->cells, g_free);
}

size_t map_grid_find_cell(const struct map_grid *grid, const struct surface_image *image, size_t pixel)
{
    int width = grid->frame.width, height = grid->frame.height;
    size_t pixel_row = pixel / image->rays.width, pixel_column = pixel % image->rays.width;
    double x = ((double)pixel_column + 0.5) * width / image->rays.width,
           y = ((double)pixel_row + 0.5) * height / image->rays.height;
    double surface_height = image->rays.camera.position[1] - image->depths[pixel];
    size_t best = (size_t)y * width + (size_t)x;
    double min_difference = fabs(grid->cells[best].sensor.position[1] - surface_height) - HEIGHT_TOLERANCE;
    for (int i = 0; min_difference > 0 && i < 4; i++) {
        int column = (int)(x + (i & 1 ? 0.5 : -0.5)), row = (int)(y + (i & 2 ? 0.5 : -0.5));
        size_t cell = (size_t)MIN(row, height - 1) * width + MIN(column, width - 1);
        double difference = fabs(grid->cells[cell].sensor.position[1] - surface_height);
        best = difference < min_difference ? cell : best;
        min_difference = MIN(min_difference, difference);
    }
    return best;
}
