/* The two-color maps of each area: where it gets the required hours of sun. */
#include "server/analysis/report/map_grid.h"
#include "server/analysis/report/report_state.h"

#define MAX_FIGURE_WIDTH 900
#define PIXELS_PER_CELL 3
#define MAX_FIGURES 120 /* areas that fail come first */
#define FLOAT_HOURS_TOLERANCE 1e-4

struct area_figure {
    size_t area, scenario, test_index;
    struct plan_frame frame;
};

static bool add_figure(struct report *report, const struct area_figure *subject,
                       const struct surface_image *image, const struct map_grid *grid, const float *hours)
{
    const struct study *study = report->study;
    const struct study_test *test = study_get_test(study, subject->test_index);
    struct study_figure figure;
    report_draw_base_plan(report, &figure, image);
    for (size_t i = 0; i < image->pixel_count; i++) {
        size_t cell = map_grid_find_cell(grid, image, i);
        if (!isnan(hours[cell]))
            figure_blend_pixel(&figure, i,
                               hours[cell] >= test->criterion->hours - FLOAT_HOURS_TOLERANCE ? SUNLIT_COLOR
                                                                                             : SHADED_COLOR,
                               1);
        else if (grid->cells[cell].kind == GROUND_ROOF && !image->pixels[i].is_proposal)
            figure_blend_pixel(&figure, i, BUILDING_COLOR, 0.8);
    }
    figure_draw_depth_edges(&figure, image->depths, subject->frame.cell_size);
    g_autofree char *title = g_strdup_printf("%s · %s", study->areas[subject->area].name,
                                             study->scenarios[subject->scenario].name);
    g_autofree char *subtitle = g_strdup_printf(
        "%s · %.1f %% gets %g h of sun or more", test->date.label,
        test->values[subject->scenario * study->area_count + subject->area], test->criterion->hours);
    g_autofree char *sunlit = g_strdup_printf("%g h or more", test->criterion->hours);
    g_autofree char *shaded = g_strdup_printf("Under %g h", test->criterion->hours);
    struct figure_title_block title_block = {title,
                                             subtitle,
                                             NULL,
                                             {{SUNLIT_COLOR, sunlit},
                                              {SHADED_COLOR, shaded},
                                              {BUILDING_COLOR, "Built over"},
                                              {PROPOSAL_COLOR, subject->scenario ? "Proposal" : NULL}}};
    figure_annotate_plan(&figure, &title_block, &subject->frame, study);

    g_autofree char *suffix = report_format_scenario_suffix(report, subject->scenario);
    g_autofree char *name = g_strdup_printf("area-%zu-test-%zu-%s%s", subject->area + 1,
                                            subject->test_index + 1, test->date.key, suffix);
    size_t order =
        (subject->area * study->tests->len + subject->test_index) * study->scenario_count + subject->scenario;
    return report_add_figure(report, &figure, name, NULL,
                             (struct report_image){SECTION_AREA_TESTS, 0, order, false, title, NULL});
}

static bool draw_scenario(struct report *report, struct area_figure subject)
{
    const struct study *study = report->study;
    const struct study_area *area = &study->areas[subject.area];
    struct camera camera = plan_frame_get_camera(&subject.frame, study);
    struct plan_frame grid_frame = plan_frame_resize(&subject.frame, subject.frame.width / PIXELS_PER_CELL);
    struct surface_image image;
    struct map_grid grid = {0};
    bool succeeded =
        surface_image_render(&image, study, subject.scenario, &camera, subject.frame.width,
                             subject.frame.height) &&
        map_grid_init(&grid, study->task, &study->scenarios[subject.scenario].model, &grid_frame, false);
    g_autofree float *hours = g_new(float, grid.cell_count + 1);
    enum ground_kind kind =
        study_get_area_result(study, area, 0, subject.scenario)->is_on_roof ? GROUND_ROOF : GROUND_OPEN;
    for (subject.test_index = 0; succeeded && subject.test_index < study->tests->len; subject.test_index++) {
        const struct study_test *test = study_get_test(study, subject.test_index);
        succeeded = test->criterion->metric != CRITERION_SHARE ||
                    (map_grid_compute_hours(&grid, study, &test->date, kind, &area->polygon, hours) &&
                     add_figure(report, &subject, &image, &grid, hours));
    }
    map_grid_clear(&grid);
    surface_image_clear(&image);
    return succeeded;
}

bool report_draw_area_tests(struct report *report)
{
    struct study *study = report->study;
    g_autofree bool *has_failed = g_new0(bool, study->area_count + 1);
    bool has_tests = false;
    for (guint i = 0; i < study->verdicts->len; i++) {
        const struct study_verdict *verdict = &g_array_index(study->verdicts, struct study_verdict, i);
        if (verdict->test->criterion->metric != CRITERION_SHARE)
            continue;
        has_tests = true;
        has_failed[verdict->subject] |= verdict->judgment.status == VERDICT_FAIL;
    }
    for (size_t i = 0; has_tests && i < 2 * study->area_count; i++) {
        size_t area = i < study->area_count ? i : i - study->area_count;
        if (has_failed[area] != (i < study->area_count))
            continue;
        if (report->images->len > MAX_FIGURES) {
            study_add_note(
                study->warnings,
                "The report has room for the maps of only some areas; those that fail come first.");
            break;
        }
        struct plan_frame frame =
            plan_frame_fit_polygon(&study->areas[area].polygon, MIN(report->frame.width, MAX_FIGURE_WIDTH));
        for (size_t scenario = 0; scenario < study->scenario_count; scenario++)
            if (!draw_scenario(report, (struct area_figure){area, scenario, 0, frame}))
                return false;
    }
    return true;
}
