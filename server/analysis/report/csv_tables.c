/* CSV (RFC 4180) with a byte-order mark, which spreadsheets need to detect UTF-8. */
#include "server/analysis/report/report_state.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Each field is followed by a comma, which end_row replaces. Text that starts like a formula gets an
 * apostrophe, to prevent CSV injection. */
static void append_text(GString *csv, const char *text)
{
    g_autoptr(GString) field = g_string_new(text);
    g_string_replace(field, "\"", "\"\"", 0);
    char first = text[strspn(text, " ")];
    g_string_append_printf(csv, "\"%s%s\",", first && strchr("=+-@", first) ? "'" : "", field->str);
}

static void append_word(GString *csv, const char *word)
{
    g_string_append_printf(csv, "%s,", word);
}

static void append_number(GString *csv, double number, int decimals)
{
    if (isfinite(number))
        g_string_append_printf(csv, "%.*f", decimals, round_figure(number, decimals));
    g_string_append_c(csv, ',');
}

static void end_row(GString *csv)
{
    g_string_append(g_string_truncate(csv, csv->len - 1), "\r\n");
}

static void append_case(GString *csv, const struct study *study, size_t scenario)
{
    if (scenario > 0 && study->scenario_count > 2)
        append_text(csv, study->scenarios[scenario].name);
    else
        append_word(csv, scenario ? "proposed" : "existing");
}

static void append_hours_rows(GString *csv, const struct report *report, const struct study_area *area)
{
    const struct study *study = report->study;
    for (size_t i = 0; i < study->dates->len * study->scenario_count; i++) {
        const struct area_result *result = area ? &area->results[i] : &report->open_ground[i].statistics;
        append_text(csv, area ? area->name : "All open ground in the plan");
        append_word(csv, study_get_date(study, i / study->scenario_count)->key);
        append_case(csv, study, i % study->scenario_count);
        append_number(csv, result->measured_area, 1);
        double values[] = {result->mean_hours, result->min_hours,     result->max_hours,
                           study->area_hours,  result->share_percent, result->hours_lost};
        for (size_t n = 0; n < G_N_ELEMENTS(values); n++)
            append_number(csv, values[n], 2);
        append_number(csv, result->built_area, 1);
        append_word(csv, result->is_on_roof ? "roof" : "ground");
        g_autofree char *times = study_format_intervals(
            study, study_get_date(study, i / study->scenario_count), result->added_shadow);
        g_strdelimit(times, ",", ';');
        append_word(csv, times);
        end_row(csv);
    }
}

static GString *create_hours_table(const struct report *report)
{
    GString *csv = g_string_new(
        BYTE_ORDER_MARK "area,date,case,area_m2,mean_hours,min_hours,max_hours,required_hours,share_percent,"
                        "mean_hours_lost,built_area_m2,surface,added_shadow_times\r\n");
    for (size_t i = 0; i < report->study->area_count; i++)
        append_hours_rows(csv, report, &report->study->areas[i]);
    append_hours_rows(csv, report, NULL);
    return csv;
}

static GString *create_shadows_table(const struct report *report)
{
    const struct study *study = report->study;
    GString *csv =
        g_string_new(BYTE_ORDER_MARK "time,sun_azimuth,sun_elevation,added_shadow_m2,runs_off_plan,case\r\n");
    for (guint i = 0; i < report->plans->len; i++) {
        const struct plan_result *plan = &g_array_index(report->plans, struct plan_result, i);
        struct sun_angles sun = sun_compute_position(plan->timestamp, &study->site);
        g_autofree char *time = datetime_format_timestamp(plan->timestamp, study->zone);
        append_word(csv, time);
        append_number(csv, sun.azimuth, 2);
        append_number(csv, sun.elevation, 2);
        append_number(csv, plan->added_shadow, 0);
        append_word(csv, plan->scenario == 0 ? "" : plan->is_clipped ? "yes" : "no");
        append_case(csv, study, plan->scenario);
        end_row(csv);
    }
    return csv;
}

static GString *create_verdicts_table(const struct study *study)
{
    GString *csv = g_string_new(
        BYTE_ORDER_MARK
        "criterion,kind,name,case,date,quantity,unit,target,former,value,ratio,status,verdict\r\n");
    for (guint i = 0; i < study->verdicts->len; i++) {
        const struct study_verdict *verdict = &g_array_index(study->verdicts, struct study_verdict, i);
        const struct study_test *test = verdict->test;
        append_text(csv, test->criterion->title);
        append_word(csv, criterion_is_for_areas(test->criterion) ? "area" : "window");
        append_text(csv, study_get_subject_name(study, verdict));
        append_case(csv, study, verdict->scenario);
        append_word(csv, test->date.key);
        append_text(csv, test->quantity);
        append_word(csv, test->unit);
        append_number(csv, test->criterion->target, 2);
        append_number(csv, verdict->former, test->decimals);
        append_number(csv, verdict->value, test->decimals);
        append_number(csv, verdict->judgment.ratio, 2);
        append_word(csv, verdict_status_names[verdict->judgment.status]);
        append_text(csv, verdict->text);
        end_row(csv);
    }
    return csv;
}

static GString *create_windows_table(const struct study *study)
{
    GString *csv =
        g_string_new(BYTE_ORDER_MARK "window,easting,northing,height,azimuth,case,vsc,apsh,apsh_winter,");
    for (guint date = 0; date < study->dates->len; date++)
        g_string_append_printf(csv, "sun_hours_%s,", study_get_date(study, date)->key);
    end_row(csv);
    size_t value_count = study->scenario_count * study->window_count;
    for (size_t i = 0; i < value_count; i++) {
        size_t scenario = i % study->scenario_count,
               offset = scenario * study->window_count + i / study->scenario_count;
        const struct study_window *window = &study->windows[i / study->scenario_count];
        append_text(csv, window->name);
        for (int axis = 0; axis < 3; axis++)
            append_number(csv, window->position[axis] / (axis < 2 ? study->crs.meters_per_unit : 1), 3);
        append_number(csv, window->azimuth, 1);
        append_case(csv, study, scenario);
        for (int metric = METRIC_VSC; metric <= METRIC_APSH_WINTER; metric++)
            append_number(csv, study->window_values[metric] ? study->window_values[metric][offset] : NAN, 1);
        for (guint date = 0; date < study->dates->len; date++)
            append_number(csv, study->window_hours[date * value_count + offset], 2);
        end_row(csv);
    }
    return csv;
}

void report_add_tables(struct report *report)
{
    const struct study *study = report->study;
    report_add_file(report, "sun-hours.csv", "text/csv", g_string_free_to_bytes(create_hours_table(report)));
    report_add_file(report, "shadows.csv", "text/csv", g_string_free_to_bytes(create_shadows_table(report)));
    if (study->verdicts->len > 0)
        report_add_file(report, "verdicts.csv", "text/csv",
                        g_string_free_to_bytes(create_verdicts_table(study)));
    if (study->window_count > 0)
        report_add_file(report, "windows.csv", "text/csv",
                        g_string_free_to_bytes(create_windows_table(study)));
}
