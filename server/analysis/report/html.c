/* Builds the report: one HTML file with inline images and CSS, and no script. */
#include "server/analysis/report/html.h"

#include "common/base/embedded.h"

extern const struct embedded_file embedded_report[];

void html_append(GString *html, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(html, text);
}

void html_append_number_cell(GString *html, double value, int decimals)
{
    if (isfinite(value))
        g_string_append_printf(html, "<td>%.*f</td>", decimals, value);
    else
        g_string_append(html, "<td>–</td>");
}

static int compare_images(const void *first, const void *second)
{
    const struct report_image *a = first, *b = second;
    return (a->order > b->order) - (a->order < b->order);
}

static bool has_images(const struct report *report, enum report_section section, size_t date)
{
    for (guint i = 0; i < report->images->len; i++)
        if (g_array_index(report->images, struct report_image, i).section == section &&
            g_array_index(report->images, struct report_image, i).date == date)
            return true;
    return false;
}

static void append_images(GString *html, const struct report *report, enum report_section section,
                          size_t date)
{
    html_append(html, section == SECTION_OVERVIEW ? "<div>\n" : "<div class=\"sheets\">\n");
    for (guint i = 0; i < report->images->len; i++) {
        const struct report_image *image = &g_array_index(report->images, struct report_image, i);
        if (image->section != section || image->date != date)
            continue;
        g_autofree char *data = g_base64_encode(image->jpeg->data, image->jpeg->size);
        html_append(html, "<figure class=\"%s\"><img alt=\"%s\" src=\"data:image/jpeg;base64,",
                    image->is_wide ? "wide" : "", image->description);
        g_string_append(g_string_append(html, data), "\">");
        if (section == SECTION_OVERVIEW)
            html_append(html, "<figcaption>%s</figcaption>", image->description);
        html_append(html, "</figure>\n");
    }
    html_append(html, "</div>\n");
}

static void append_scenario_sentence(GString *html, const struct study *study,
                                     const struct study_scenario *scenario)
{
    size_t removed_count = json_array_size(scenario->remove);
    html_append(html, "<p>%s", study->scenario_count == 2 ? "The proposal" : scenario->name);
    if (removed_count > 0)
        html_append(html, " removes %zu object%s%s", removed_count, removed_count > 1 ? "s" : "",
                    scenario->addition_count ? " and" : "");
    for (size_t i = 0; i < scenario->addition_count; i++) {
        const double *size = scenario->additions[i].size;
        html_append(html, "%s a building that measures %.1f m by %.1f m and is %.1f m high",
                    i ? ", and" : " adds", size[0], size[1], size[2]);
    }
    html_append(html, "%s.</p>\n",
                scenario->addition_count ? " (red in the pictures)"
                : removed_count          ? ""
                                         : " changes nothing");
}

static void append_summary(GString *html, const struct report *report)
{
    const struct study *study = report->study;
    html_append(html, "<section><h1>%s</h1>\n<p>", study->document.title);
    if (*study->document.author)
        html_append(html, "By %s. ", study->document.author);
    html_append(html, "%.4f° %s, %.4f° %s. Times are local, in %s.</p>\n", fabs(study->site.latitude),
                study->site.latitude < 0 ? "S" : "N", fabs(study->site.longitude),
                study->site.longitude < 0 ? "W" : "E", study->document.zone);
    for (size_t i = 1; i < study->scenario_count; i++)
        append_scenario_sentence(html, study, &study->scenarios[i]);
    html_append_verdicts(html, study);
    if (json_array_size(study->warnings) > 0)
        html_append(html, "<p class=\"short\">Read the <a href=\"#warnings\">warnings</a> before relying on "
                          "these figures.</p>\n");
    append_images(html, report, SECTION_OVERVIEW, 0);
    html_append(html, "</section>\n");
}

/* `area` is NULL for the plan's open ground. */
static void append_area_rows(GString *html, const struct report *report, const struct study_area *area)
{
    const struct study *study = report->study;
    size_t row_count = study->dates->len * study->scenario_count;
    html_append(html, "<tbody>");
    for (size_t i = 0; i < row_count; i++) {
        const struct area_result *result = area ? &area->results[i] : &report->open_ground[i].statistics;
        const struct study_date *date = study_get_date(study, i / study->scenario_count);
        html_append(html, "<tr>");
        if (i == 0)
            html_append(html, "<th class=\"long\" rowspan=\"%zu\">%s</th>", row_count,
                        area ? area->name : "All open ground in the plan");
        html_append(html, "<td class=\"text date\">%s</td><td class=\"text\">%s%s</td>",
                    i % study->scenario_count ? "" : date->label,
                    study->scenarios[i % study->scenario_count].name,
                    result->is_on_roof ? ", on a roof" : "");
        html_append_number_cell(html, result->measured_area, 1);
        html_append_number_cell(html, result->built_area, 1);
        html_append_number_cell(html, result->mean_hours, 2);
        html_append_number_cell(html, result->share_percent, 1);
        if (study->scenario_count > 1) {
            g_autofree char *times = study_format_intervals(study, date, result->added_shadow);
            html_append_number_cell(html, result->hours_lost, 2);
            html_append(html, "<td class=\"text\">%s%s</td>",
                        *times || !result->added_shadow ? times : "none",
                        *times && date->uses_standard_time ? " (standard time)" : "");
        }
        html_append(html, "</tr>\n");
    }
    html_append(html, "</tbody>\n");
}

static void append_areas(GString *html, const struct report *report)
{
    const struct study *study = report->study;
    html_append(html,
                "<section><h2>Sunlight on open space</h2>\n<table><thead><tr><th class=\"text\">Area</th><th "
                "class=\"text\">Date</th>"
                "<th class=\"text\">Case</th><th>Measured, m²</th><th>Built over, m²</th><th>Mean hours a "
                "day</th><th>%% with ≥&nbsp;%g&nbsp;h</th>",
                study->area_hours);
    if (study->scenario_count > 1)
        html_append(html, "<th>Hours lost</th><th class=\"text\">Added shadow enters and leaves</th>");
    html_append(html, "</tr></thead>\n");
    for (size_t i = 0; i < study->area_count; i++)
        append_area_rows(html, report, &study->areas[i]);
    if (report->open_ground[0].statistics.measured_area > 0)
        append_area_rows(html, report, NULL);
    html_append(html, "</table>\n<p class=\"note\">Built-over ground is left out of the figures.");
    if (study->area_min_elevation > 0)
        html_append(html, " A sun lower than %g° does not count.", study->area_min_elevation);
    html_append(html, "</p>\n");
    append_images(html, report, SECTION_AREA_TESTS, 0);
    html_append(html, "</section>\n");
}

static void append_windows(GString *html, const struct report *report)
{
    html_append(html, "<section><h2>Windows</h2>\n");
    if (report->omitted_facade_count > 0)
        html_append(html,
                    "<p class=\"note\">The facades with the most failures are shown; %zu more are only in "
                    "the plan and the tables.</p>\n",
                    report->omitted_facade_count);
    append_images(html, report, SECTION_WINDOWS, 0);
    html_append(html, "</section>\n");
}

static void append_plans(GString *html, const struct report *report, size_t index)
{
    const struct study *study = report->study;
    const struct study_date *date = study_get_date(study, index);
    html_append(html, "<section><h2>Shadows on %s</h2>\n", date->label);
    double sunrise = sun_find_horizon_crossing(date->start, date->end, &study->site, true);
    double sunset = sun_find_horizon_crossing(date->start, date->end, &study->site, false);
    if (!isnan(sunrise + sunset)) {
        g_autofree char *sunrise_text = study_format_time(study, sunrise + 30, false, "%H:%M");
        g_autofree char *sunset_text = study_format_time(study, sunset + 30, false, "%H:%M");
        html_append(html, "<p>The sun rises at %s and sets at %s.</p>\n", sunrise_text, sunset_text);
    }
    append_images(html, report, SECTION_PLANS, index);
    html_append(html, "</section>\n");
}

static void append_maps(GString *html, const struct report *report, size_t index)
{
    const struct study *study = report->study;
    const struct study_date *date = study_get_date(study, index);
    const struct open_ground_result *results = &report->open_ground[index * study->scenario_count];
    html_append(html, "<section><h2>Hours of sun, %s</h2>\n<p>Unshaded ground would get %.1f hours%s.",
                date->label, results->daylight_hours, date->day_count > 1 ? " a day on average" : "");
    for (size_t i = 1; i < study->scenario_count; i++)
        html_append(html,
                    " With %s, %.0f m² of open ground in the plan loses an hour or more, and %.0f m² drops "
                    "below %g hours.",
                    study->scenario_count == 2 ? "the proposal" : study->scenarios[i].name,
                    results[i].area_losing_hour, results[i].area_below_threshold, study->area_hours);
    html_append(html, "%s</p>\n",
                study->scenario_count > 1
                    ? " In a map of the change, blue ground loses sun; the darkest loses 4 hours or more."
                    : "");
    append_images(html, report, SECTION_MAPS, index);
    html_append(html, "</section>\n");
}

void report_add_html(struct report *report)
{
    const struct study *study = report->study;
    g_array_sort(report->images, compare_images);
    GString *html = g_string_new("");
    html_append(
        html,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>%s</title>\n",
        study->document.title);
    g_string_append_printf(html, "<style>\n%s</style>\n", embedded_report[0].data);
    append_summary(html, report);
    append_areas(html, report);
    if (study->window_count > 0)
        append_windows(html, report);
    for (guint i = 0; i < study->dates->len; i++) {
        if (has_images(report, SECTION_PLANS, i))
            append_plans(html, report, i);
        append_maps(html, report, i);
    }
    html_append_method(html, report);
    if (study->window_count > 0)
        html_append_window_tables(html, study);
    html_append(html, "</html>\n");
    report_add_file(report, "index.html", "text/html", g_string_free_to_bytes(html));
}
