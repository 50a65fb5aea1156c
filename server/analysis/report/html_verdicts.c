/* The report's tables of verdicts. */
#include "server/analysis/report/html.h"

#define MAX_SUMMARY_WINDOWS 10 /* failing windows for each test, on the first page */

static const char *const STATUS_CLASSES[] = {
    [VERDICT_NONE] = "note", [VERDICT_PASS] = "pass", [VERDICT_UNCHANGED] = "", [VERDICT_FAIL] = "short"};

static void append_counts(GString *html, const struct study *study, size_t scenario)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    for (const struct criterion *criterion = study->standard.items;
         criterion < study->standard.items + study->standard.count; criterion++) {
        size_t counts[VERDICT_FAIL + 1];
        study_count_verdicts(study, criterion, scenario, counts);
        if (counts[VERDICT_NONE] + counts[VERDICT_PASS] + counts[VERDICT_UNCHANGED] + counts[VERDICT_FAIL] >
                0 &&
            criterion->metric != CRITERION_ADDED_SHADOW)
            html_append(rows,
                        "<tr><th>%s</th><td>%zu</td><td class=\"%s\">%zu</td><td>%zu</td><td>%zu</td></tr>\n",
                        criterion->title, counts[VERDICT_PASS], counts[VERDICT_FAIL] ? "short" : "",
                        counts[VERDICT_FAIL], counts[VERDICT_UNCHANGED], counts[VERDICT_NONE]);
    }
    if (rows->len > 0)
        g_string_append_printf(
            html,
            "<table><thead><tr><th class=\"text\">Test</th><th>Pass</th><th>Fail</th><th>Under the target, "
            "and no worse</th>"
            "<th>Not tested</th></tr></thead>\n<tbody class=\"rows\">%s</tbody></table>\n",
            rows->str);
}

static void begin_table(GString *html, const struct study *study, const struct study_test *test,
                        size_t scenario, const char *selection)
{
    html_append(html, "<h3>%s%s%s%s</h3>\n<p class=\"note\">%s, in %s.", test->criterion->title,
                test->date.day_count ? ", " : "", test->date.label, selection, test->quantity,
                test->unit[0] == 'h' ? "hours" : "percent");
    if (!isnan(test->criterion->target))
        html_append(html, " The target is %g %s", test->criterion->target, test->unit);
    if (!isnan(test->criterion->target))
        html_append(html,
                    isnan(test->criterion->min_ratio) || !scenario ? "." : ", or %g times the former value.",
                    test->criterion->min_ratio);
    html_append(html, "</p>\n<table><thead><tr><th class=\"text\">%s</th>",
                criterion_is_for_areas(test->criterion) ? "Area" : "Window");
    if (scenario > 0)
        html_append(html, "<th>Existing</th><th>%s</th><th>Ratio</th>",
                    study->scenario_count == 2 ? "Proposed" : study->scenarios[scenario].name);
    else
        html_append(html, "<th>Value</th>");
    html_append(html, "<th class=\"text\">Verdict</th></tr></thead>\n<tbody class=\"rows\">\n");
}

static void append_row(GString *html, const struct study *study, const struct study_verdict *verdict)
{
    html_append(html, "<tr><th class=\"long\">%s</th>", study_get_subject_name(study, verdict));
    if (verdict->scenario > 0)
        html_append_number_cell(html, verdict->former, verdict->test->decimals);
    html_append_number_cell(html, verdict->value, verdict->test->decimals);
    if (verdict->scenario > 0)
        html_append_number_cell(html, verdict->judgment.ratio, 2);
    html_append(html, "<td class=\"text %s\">%s</td></tr>\n", STATUS_CLASSES[verdict->judgment.status],
                verdict->text);
}

/* The lowest ratio first, or the lowest value where there is none. */
static int compare_severity(const void *first, const void *second)
{
    const struct study_verdict *a = *(const struct study_verdict *const *)first,
                               *b = *(const struct study_verdict *const *)second;
    double a_ratio = isnan(a->judgment.ratio) ? 1 : a->judgment.ratio,
           b_ratio = isnan(b->judgment.ratio) ? 1 : b->judgment.ratio;
    double difference = a_ratio != b_ratio ? a_ratio - b_ratio : a->value - b->value;
    return (difference > 0) - (difference < 0);
}

/* Returns a new array of borrowed verdicts. */
static GPtrArray *select_verdicts(const struct study *study, const struct study_test *test, size_t scenario,
                                  enum verdict_status min_status)
{
    GPtrArray *selection = g_ptr_array_new();
    for (guint i = 0; i < study->verdicts->len; i++) {
        struct study_verdict *verdict = &g_array_index(study->verdicts, struct study_verdict, i);
        if (verdict->test == test && verdict->scenario == scenario && verdict->judgment.status >= min_status)
            g_ptr_array_add(selection, verdict);
    }
    return selection;
}

static void append_table(GString *html, const struct study *study, const GPtrArray *verdicts, guint max_count,
                         const char *selection)
{
    if (verdicts->len == 0)
        return;
    const struct study_verdict *first = verdicts->pdata[0];
    begin_table(html, study, first->test, first->scenario, selection);
    for (guint i = 0; i < MIN(verdicts->len, max_count); i++)
        append_row(html, study, verdicts->pdata[i]);
    html_append(html, "</tbody></table>\n");
    if (verdicts->len > max_count)
        html_append(html,
                    "<p class=\"note\">These are the worst %u of %u. The <a href=\"#windows\">appendix</a> "
                    "has every window.</p>\n",
                    max_count, verdicts->len);
}

void html_append_verdicts(GString *html, const struct study *study)
{
    for (size_t scenario = study_get_first_judged_scenario(study);
         study->verdicts->len > 0 && scenario < study->scenario_count; scenario++) {
        html_append(html, "<h2>Verdicts%s%s</h2>\n", study->scenario_count > 2 ? ": " : "",
                    study->scenario_count > 2 ? study->scenarios[scenario].name : "");
        if (study->standard.json)
            html_append(html,
                        "<p>Under %s. See the <a href=\"#standard\">criteria and their source</a>.</p>\n",
                        study->standard.title);
        append_counts(html, study, scenario);
        for (guint i = 0; i < study->tests->len; i++) {
            bool for_areas = criterion_is_for_areas(study_get_test(study, i)->criterion);
            g_autoptr(GPtrArray) verdicts = select_verdicts(study, study_get_test(study, i), scenario,
                                                            for_areas ? VERDICT_NONE : VERDICT_FAIL);
            if (!for_areas)
                g_ptr_array_sort(verdicts, compare_severity);
            append_table(html, study, verdicts, for_areas ? G_MAXUINT : MAX_SUMMARY_WINDOWS,
                         for_areas ? "" : ": failures");
        }
    }
}

static void append_measurements(GString *html, const struct study *study)
{
    html_append(html, "<h3>Positions and measurements</h3>\n<table><thead><tr><th "
                      "class=\"text\">Window</th><th>Easting</th><th>Northing</th>"
                      "<th>Height</th><th>Facing</th><th class=\"text\">Case</th><th>Sky component, %%</th>");
    for (guint date = 0; date < study->dates->len; date++)
        html_append(html, "<th>Hours of sun, %s</th>", study_get_date(study, date)->label);
    html_append(html, "</tr></thead>\n");
    for (size_t i = 0; i < study->window_count; i++) {
        const struct study_window *window = &study->windows[i];
        html_append(
            html,
            "<tbody><tr><th class=\"long\">%s</th><td>%.2f</td><td>%.2f</td><td>%.2f</td><td>%.0f°</td>",
            window->name, window->position[0] / study->crs.meters_per_unit,
            window->position[1] / study->crs.meters_per_unit, window->position[2], window->azimuth);
        for (size_t scenario = 0; scenario < study->scenario_count; scenario++) {
            size_t offset = scenario * study->window_count + i;
            html_append(html,
                        scenario ? "<tr><td colspan=\"5\"></td><td class=\"text\">%s</td>"
                                 : "<td class=\"text\">%s</td>",
                        study->scenarios[scenario].name);
            html_append_number_cell(html, study->window_values[METRIC_VSC][offset], 1);
            for (guint date = 0; date < study->dates->len; date++)
                html_append_number_cell(
                    html, study->window_hours[date * study->scenario_count * study->window_count + offset],
                    2);
            html_append(html, "</tr>");
        }
        html_append(html, "</tbody>\n");
    }
    html_append(html, "</table>\n");
}

void html_append_window_tables(GString *html, const struct study *study)
{
    html_append(html, "<section id=\"windows\"><h2>Appendix: every window</h2>\n");
    bool has_tables = false;
    for (size_t scenario = study_get_first_judged_scenario(study); scenario < study->scenario_count;
         scenario++)
        for (guint i = 0; i < study->tests->len; i++) {
            if (criterion_is_for_areas(study_get_test(study, i)->criterion))
                continue;
            g_autoptr(GPtrArray) verdicts =
                select_verdicts(study, study_get_test(study, i), scenario, VERDICT_PASS);
            append_table(html, study, verdicts, G_MAXUINT, "");
            has_tables |= verdicts->len > 0;
        }
    if (has_tables)
        html_append(html, "<p class=\"note\">A window that a test does not apply to is not in its table; "
                          "verdicts.csv gives the reason. "
                          "windows.csv has every window's position and measurements.</p>\n");
    else
        append_measurements(html, study);
    html_append(html, "</section>\n");
}
