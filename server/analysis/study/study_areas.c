/* Measures a study's areas. */
#include <math.h>

#include "server/analysis/study/study.h"

static void record_hours(struct study *study, size_t area_index, size_t date, size_t scenario,
                         const struct area_grid *grid, const double *hours)
{
    const struct study_area *area = &study->areas[area_index];
    struct area_statistics statistics = area_grid_compute_statistics(grid, hours, 1, study->area_hours);
    struct area_result *result = study_get_area_result(study, area, date, scenario);
    *result = (struct area_result){.is_on_roof = grid->is_on_roof,
                                   .measured_area = round_figure(grid->measured_area, 1),
                                   .built_area = round_figure(grid->built_area, 1),
                                   .mean_hours = round_figure(statistics.mean, 2),
                                   .min_hours = round_figure(statistics.min, 2),
                                   .max_hours = round_figure(statistics.max, 2),
                                   .share_percent = round_down_figure(100 * statistics.share, 1)};
    double former_mean = study_get_area_result(study, area, date, 0)->mean_hours;
    result->hours_lost = scenario ? round_figure(former_mean - result->mean_hours, 2) : NAN;
    for (guint i = 0; i < study->tests->len; i++) {
        struct study_test *test = study_get_test(study, i);
        if (test->criterion->metric == CRITERION_SHARE && test->date_index == date)
            test->values[scenario * study->area_count + area_index] = round_down_figure(
                100 * area_grid_compute_statistics(grid, hours, 1, test->criterion->hours).share, 1);
    }
}

static void note_surface(struct study *study, const struct study_area *area, size_t scenario,
                         const struct area_grid *grid)
{
    const struct area_result *existing = study_get_area_result(study, area, 0, 0);
    if (grid->is_on_roof && scenario > 0 && !existing->is_on_roof)
        study_add_note(study->warnings,
                       "%s is wholly built over in \"%s\", where it is measured on the new roof.", area->name,
                       study->scenarios[scenario].name);
    else if (grid->is_on_roof)
        study_add_note(study->assumptions, "%s lies on a roof, and is measured there.", area->name);
    else if (scenario > 0 && grid->built_area > existing->built_area + 1)
        study_add_note(study->warnings,
                       "\"%s\" builds over %.0f m² of %s, which are left out of its figures.",
                       study->scenarios[scenario].name, grid->built_area - existing->built_area, area->name);
    const struct site_model *model = &study->scenarios[scenario].model;
    if (grid->assumed_area > 0)
        study_add_note(study->assumptions, "Where the model has no ground in %s, it is assumed %s.",
                       area->name, site_model_describe_assumed_ground(model));
    double missing_area = area->polygon.area - grid->measured_area - grid->built_area;
    if (!grid->is_on_roof && missing_area > 0.01 * area->polygon.area)
        study_add_note(study->warnings,
                       "%.0f m² of %s have no surface in \"%s\", and are left out of its figures.",
                       missing_area, area->name, study->scenarios[scenario].name);
}

static bool measure_area(struct study *study, size_t area_index, size_t scenario,
                         const struct direction_set *suns)
{
    struct study_area *area = &study->areas[area_index];
    const struct site_model *model = &study->scenarios[scenario].model;
    struct area_grid grid;
    bool succeeded = area_grid_init(&grid, study->task, model, &area->polygon, area->cell_size);
    g_autofree double *hours = g_new(double, grid.count + 1);
    for (guint date = 0; succeeded && date < study->dates->len; date++) {
        succeeded = direction_set_evaluate(&suns[date], study->task, model->rays, grid.sensors, grid.count,
                                           (double *[]){hours, NULL});
        if (succeeded)
            record_hours(study, area_index, date, scenario, &grid, hours);
    }
    if (succeeded)
        note_surface(study, area, scenario, &grid);
    succeeded = succeeded && (scenario == 0 || study_measure_added_shadow(study, area, scenario, &grid));
    area_grid_clear(&grid);
    return succeeded;
}

static bool check_positions(const struct study *study, const struct study_area *area)
{
    for (size_t i = 0; i < area->polygon.edge_count; i++)
        if (!site_model_check_position(&study->scenarios[0].model, "a vertex", area->polygon.edges[i].from[0],
                                       area->polygon.edges[i].from[1], true, &study->task->error))
            return false;
    return true;
}

bool study_measure_areas(struct study *study, double progress_start, double progress_end)
{
    struct direction_set *suns = g_new0(struct direction_set, study->dates->len);
    size_t max_sun_count = 0;
    for (guint i = 0; study->area_count > 0 && i < study->dates->len; i++) {
        const struct study_date *date = study_get_date(study, i);
        direction_set_init(
            &suns[i], study_sample_suns(study, date, 0, date->day_count, study->area_min_elevation), false);
        max_sun_count = MAX(max_sun_count, suns[i].count);
    }
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < study->area_count; i++) {
        struct study_area *area = &study->areas[i];
        area->cell_size = area_grid_choose_cell_size(&area->polygon, max_sun_count);
        area->results = g_new0(struct area_result, study->dates->len * study->scenario_count);
        double progress =
            progress_start + (progress_end - progress_start) * (double)i / (double)study->area_count;
        analysis_task_set_progress_range(study->task, progress, progress);
        succeeded = check_positions(study, area);
        for (size_t scenario = 0; succeeded && scenario < study->scenario_count; scenario++)
            succeeded = measure_area(study, i, scenario, suns);
        if (!succeeded)
            error_set(&study->task->error, study->task->error.code, "area %s: %s", area->name,
                      study->task->error.message);
    }
    for (guint i = 0; i < study->dates->len; i++)
        direction_set_clear(&suns[i]);
    g_free(suns);
    return succeeded;
}
