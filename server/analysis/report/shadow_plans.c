/* Figures at a single time: the shadow plans and the overview. */
#include "server/analysis/report/report_state.h"

#define OVERVIEW_ELEVATION 25.0
#define SAME_SURFACE_TOLERANCE 0.05F /* meters */

static json_t *create_time_patch(const struct study *study, double timestamp)
{
    g_autofree char *time = datetime_format_timestamp(timestamp, study->zone);
    return json_pack("{s{ss sn sn}}", "sun", "time", time, "azimuth", "elevation");
}

/* Tints the added shadow, and measures it. Ground that a demolition uncovers had no sun to lose. */
static void highlight_added_shadow(const struct report *report, struct study_figure *figure,
                                   struct plan_result *plan, const struct surface_image *const images[2],
                                   bool *const is_lit[2])
{
    const struct plan_frame *frame = &report->frame;
    for (size_t i = 0; i < images[1]->pixel_count; i++) {
        if (!is_lit[0][i] || is_lit[1][i] || images[1]->pixels[i].is_proposal ||
            !(fabsf(images[0]->depths[i] - images[1]->depths[i]) < SAME_SURFACE_TOLERANCE))
            continue;
        figure_blend_pixel(figure, i, ADDED_SHADOW_COLOR, 0.8);
        plan->added_shadow += frame->cell_size * frame->cell_size;
        int x = (int)(i % frame->width), y = (int)(i / frame->width);
        plan->is_clipped |= x == 0 || y == 0 || x == frame->width - 1 || y == frame->height - 1;
    }
    plan->added_shadow = round_figure(plan->added_shadow, 0);
}

static void annotate_plan(const struct report *report, struct study_figure *figure,
                          const struct plan_result *plan, const char *title)
{
    const struct study *study = report->study;
    struct sun_angles sun = sun_compute_position(plan->timestamp, &study->site);
    g_autofree char *offset = study_format_time(study, plan->timestamp, false, "UTC%:z");
    g_autofree char *subtitle = sun.elevation > 0
                                    ? g_strdup_printf("%s · sun at azimuth %.1f°, elevation %.1f°", offset,
                                                      sun.azimuth, sun.elevation)
                                    : g_strdup_printf("%s · the sun is below the horizon", offset);
    g_autofree char *added = g_strdup_printf("Added shadow: %.0f m²%s", plan->added_shadow,
                                             plan->is_clipped ? ", and more beyond the plan" : "");
    struct figure_title_block title_block = {
        title, subtitle,
        .entries = {{SHADOW_COLOR, "Shadow"},
                    {PROPOSAL_COLOR, plan->scenario ? "Proposal" : NULL},
                    {ADDED_SHADOW_COLOR, plan->scenario ? added : NULL}}};
    for (size_t i = 1; plan->scenario == 0 && i < study->scenario_count; i++)
        if (json_array_size(study->scenarios[i].remove) > 0)
            title_block.entries[1] = (struct legend_entry){REMOVED_COLOR, "To be removed"};
    figure_annotate_plan(figure, &title_block, &report->frame, study);
}

static bool draw_plan(struct report *report, const struct surface_image *const images[2],
                      bool *const is_lit[2], struct plan_result plan, struct report_image entry)
{
    const struct study *study = report->study;
    if (!surface_image_trace_sun(images[1], plan.timestamp, is_lit[1]) ||
        (plan.scenario > 0 && !surface_image_trace_sun(images[0], plan.timestamp, is_lit[0])))
        return false;
    struct study_figure figure;
    report_draw_base_plan(report, &figure, images[1]);
    for (size_t i = 0; i < images[1]->pixel_count; i++)
        if (!is_lit[1][i] && !images[1]->pixels[i].is_proposal)
            figure_blend_pixel(&figure, i, SHADOW_COLOR, 0.7);
    for (size_t i = 0; i < images[1]->pixel_count; i++)
        if (images[1]->pixels[i].is_removed)
            figure_blend_pixel(&figure, i, REMOVED_COLOR, 0.6);
    plan.added_shadow = plan.scenario > 0 ? 0 : NAN;
    if (plan.scenario > 0)
        highlight_added_shadow(report, &figure, &plan, images, is_lit);
    if (plan.scenario >= study_get_first_judged_scenario(study))
        g_array_append_val(report->plans, plan);
    figure_draw_depth_edges(&figure, images[1]->depths, report->frame.cell_size);
    g_autofree char *time = study_format_time(study, plan.timestamp, false, "%-d %B %Y, %H:%M");
    g_autofree char *title =
        g_strdup_printf("%s · %s", report_get_scenario_title(report, plan.scenario), time);
    annotate_plan(report, &figure, &plan, title);

    /* The name includes the UTC offset, because a local time occurs twice when daylight saving time ends. */
    g_autofree char *stamp = study_format_time(study, plan.timestamp, false,
                                               fmod(plan.timestamp, 60) == 0 ? "%F-%H%M%z" : "%F-%H%M%S%z");
    g_autofree char *suffix = report_format_scenario_suffix(report, plan.scenario);
    g_autofree char *name = g_strconcat("plan-", stamp, suffix, NULL);
    entry.description = title;
    return report_add_figure(
        report, &figure, name,
        report_create_view(report, plan.scenario, images[1], create_time_patch(study, plan.timestamp)),
        entry);
}

bool report_draw_shadow_plans(struct report *report, const struct surface_image *existing,
                              const struct surface_image *image, size_t scenario)
{
    const struct study *study = report->study;
    g_autofree bool *is_lit = g_new(bool, 2 * image->pixel_count);
    for (guint date = 0; date < study->dates->len; date++) {
        g_autoptr(GArray) timestamps =
            study_list_plan_times(study, study_get_date(study, date), &study->task->error);
        for (guint i = 0; i < timestamps->len; i++)
            if (!draw_plan(report, (const struct surface_image *[]){existing, image},
                           (bool *[]){is_lit, is_lit + image->pixel_count},
                           (struct plan_result){g_array_index(timestamps, double, i), scenario, 0, false},
                           (struct report_image){SECTION_PLANS, date,
                                                 .order = i * study->scenario_count + scenario}))
                return false;
    }
    return true;
}

/* Returns the afternoon hour of the first date at which the sun is closest to OVERVIEW_ELEVATION. */
static double choose_overview_timestamp(const struct study *study)
{
    double start = study_get_date(study, 0)->start, best = start, min_error = INFINITY;
    for (int hour = 12; hour < 24; hour++) {
        double elevation_error =
            fabs(sun_compute_position(start + 3600 * hour, &study->site).elevation - OVERVIEW_ELEVATION);
        best = elevation_error < min_error ? start + 3600 * hour : best;
        min_error = fmin(min_error, elevation_error);
    }
    return best;
}

static struct camera create_overview_camera(const struct report *report, size_t scenario)
{
    double span = report->frame.cell_size * report->frame.width, x = report->frame.center[0],
           z = report->frame.center[1];
    struct ground_finder finder;
    ground_finder_init(&finder, &report->study->scenarios[scenario].model);
    double y = ground_find_level(&finder, x, z).sensor.position[1];
    ground_finder_clear(&finder);
    return (struct camera){
        {x + 0.3 * span, y + 0.62 * span, z + 0.95 * span}, {x, y, z - 0.03 * span}, {0, 1, 0}, .fov = 30};
}

static bool draw_overview(struct report *report, const struct surface_image *image, size_t scenario)
{
    g_autofree bool *is_lit = g_new(bool, image->pixel_count);
    if (!surface_image_trace_sun(image, report->overview_timestamp, is_lit))
        return false;
    struct study_figure figure;
    figure_init(&figure, image->rays.width, image->rays.height, false, report->font);
    figure_fill_desaturated(&figure, image->colors);
    for (size_t i = 0; i < image->pixel_count; i++) {
        if (image->pixels[i].is_proposal)
            figure_tint_pixel(&figure, i, PROPOSAL_COLOR, 0.9);
        if (!is_lit[i])
            figure_blend_pixel(&figure, i, SHADOW_COLOR, image->pixels[i].is_proposal ? 0.3 : 0.5);
    }
    g_autofree char *suffix =
        report->study->scenario_count > 2 ? report_format_scenario_suffix(report, scenario) : NULL;
    g_autofree char *name = g_strconcat("overview", suffix, NULL);
    g_autofree char *time =
        study_format_time(report->study, report->overview_timestamp, false, "%-d %B %Y at %H:%M");
    g_autofree char *description =
        g_strdup_printf("%s, from the south, on %s.",
                        scenario ? report_get_scenario_title(report, scenario) : "The site", time);
    return report_add_figure(report, &figure, name,
                             report_create_view(report, scenario, image,
                                                create_time_patch(report->study, report->overview_timestamp)),
                             (struct report_image){SECTION_OVERVIEW, 0, scenario, true, description, NULL});
}

bool report_draw_overview(struct report *report)
{
    const struct study *study = report->study;
    report->overview_timestamp = choose_overview_timestamp(study);
    bool succeeded = true;
    for (size_t i = study_get_first_judged_scenario(study); succeeded && i < study->scenario_count; i++) {
        struct camera camera = create_overview_camera(report, i);
        struct surface_image image;
        succeeded =
            surface_image_render(&image, study, i, &camera, report->frame.width, report->frame.width / 2) &&
            draw_overview(report, &image, i);
        surface_image_clear(&image);
    }
    return succeeded;
}
