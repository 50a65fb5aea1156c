/* A study's results as JSON. */
#include "server/analysis/study/study.h"

static json_t *list_summary(const struct study *study)
{
    json_t *rows = json_array();
    for (size_t scenario = study_get_first_judged_scenario(study); scenario < study->scenario_count;
         scenario++)
        for (size_t i = 0; i < study->standard.count; i++) {
            size_t counts[VERDICT_FAIL + 1];
            study_count_verdicts(study, &study->standard.items[i], scenario, counts);
            size_t assessed_count = counts[VERDICT_PASS] + counts[VERDICT_UNCHANGED] + counts[VERDICT_FAIL];
            if (assessed_count > 0)
                json_array_append_new(
                    rows,
                    json_pack("{ss ss si si si}", "scenario", study->scenarios[scenario].name, "criterion",
                              study->standard.items[i].title, "assessed", (int)assessed_count, "failed",
                              (int)counts[VERDICT_FAIL], "unchanged", (int)counts[VERDICT_UNCHANGED]));
        }
    return rows;
}

static json_t *verdict_to_json(const struct study *study, const struct study_verdict *verdict)
{
    const struct study_test *test = verdict->test;
    return json_pack(
        "{ss ss si ss ss ss? ss ss si so so so so ss ss}", "criterion", test->criterion->title, "kind",
        criterion_is_for_areas(test->criterion) ? "area" : "window", "index", (int)verdict->subject,
        "subject", study_get_subject_name(study, verdict), "scenario",
        study->scenarios[verdict->scenario].name, "date", test->date.day_count ? test->date.label : NULL,
        "quantity", test->quantity, "unit", test->unit, "decimals", test->decimals, "target",
        number_to_json(test->criterion->target), "former", number_to_json(verdict->former), "value",
        number_to_json(verdict->value), "ratio", number_to_json(verdict->judgment.ratio), "status",
        verdict_status_names[verdict->judgment.status], "verdict", verdict->text);
}

static json_t *list_shadow_times(const struct study *study, const struct study_date *date,
                                 const GArray *intervals)
{
    json_t *list = json_array();
    for (guint i = 0; intervals && i < intervals->len; i++) {
        const struct time_interval *interval = &g_array_index(intervals, struct time_interval, i);
        g_autofree char *start = study_format_time(study, interval->start, date->uses_standard_time, "%H:%M");
        g_autofree char *end = study_format_time(study, interval->end, date->uses_standard_time, "%H:%M");
        json_array_append_new(list, json_pack("{ss ss}", "enters", start, "leaves", end));
    }
    return list;
}

static json_t *area_to_json(const struct study *study, const struct study_area *area)
{
    json_t *results = json_array();
    for (guint i = 0; i < study->dates->len; i++)
        for (size_t scenario = 0; scenario < study->scenario_count; scenario++) {
            const struct study_date *date = study_get_date(study, i);
            const struct area_result *result = study_get_area_result(study, area, i, scenario);
            json_array_append_new(
                results, json_pack("{ss ss ss ss sf sf sf sf sf sf sf so so}", "date", date->label,
                                   "date_key", date->key, "scenario", study->scenarios[scenario].name,
                                   "surface", result->is_on_roof ? "roof" : "ground", "measured_area",
                                   result->measured_area, "built_area", result->built_area, "mean_hours",
                                   result->mean_hours, "min_hours", result->min_hours, "max_hours",
                                   result->max_hours, "required_hours", study->area_hours, "share_percent",
                                   result->share_percent, "hours_lost", number_to_json(result->hours_lost),
                                   "shadow", list_shadow_times(study, date, result->added_shadow)));
        }
    return json_pack("{ss sf so}", "name", area->name, "area", round_figure(area->polygon.area, 1), "results",
                     results);
}

static json_t *window_to_json(const struct study *study, size_t index)
{
    json_t *results = json_array();
    for (size_t scenario = 0; scenario < study->scenario_count; scenario++) {
        size_t offset = scenario * study->window_count + index;
        json_t *hours = json_object();
        for (guint i = 0; i < study->dates->len; i++)
            json_object_set_new(
                hours, study_get_date(study, i)->key,
                number_to_json(
                    study->window_hours[i * study->scenario_count * study->window_count + offset]));
        json_t *result =
            json_pack("{ss so}", "scenario", study->scenarios[scenario].name, "sun_hours", hours);
        for (int metric = METRIC_VSC; metric <= METRIC_APSH_WINTER; metric++)
            json_object_set_new(result, metric_names[metric],
                                study->window_values[metric]
                                    ? number_to_json(study->window_values[metric][offset])
                                    : json_null());
        json_array_append_new(results, result);
    }
    const struct study_window *window = &study->windows[index];
    return json_pack("{ss so so so}", "name", window->name, "position", vector_to_json(window->position),
                     "azimuth", number_to_json(window->azimuth), "results", results);
}

json_t *study_results_to_json(const struct study *study)
{
    json_t *scenarios = json_array(), *verdicts = json_array(), *areas = json_array(),
           *windows = json_array();
    for (size_t i = 0; i < study->scenario_count; i++)
        json_array_append_new(scenarios, json_string(study->scenarios[i].name));
    for (guint i = 0; i < study->verdicts->len; i++)
        json_array_append_new(
            verdicts, verdict_to_json(study, &g_array_index(study->verdicts, struct study_verdict, i)));
    for (size_t i = 0; i < study->area_count; i++)
        json_array_append_new(areas, area_to_json(study, &study->areas[i]));
    for (size_t i = 0; i < study->window_count; i++)
        json_array_append_new(windows, window_to_json(study, i));
    const struct standard *standard = &study->standard;
    const char *crs = study->task->scene->metadata->crs;
    return json_pack("{ss ss? ss so? so so so so so sO sO}", "title", study->document.title, "crs",
                     *crs ? crs : NULL, "zone", study->document.zone, "standard",
                     standard->json ? json_pack("{ss ss ss}", "name", standard->name, "title",
                                                standard->title, "source", standard->source)
                                    : NULL,
                     "scenarios", scenarios, "summary", list_summary(study), "verdicts", verdicts, "areas",
                     areas, "windows", windows, "assumptions", study->assumptions, "warnings",
                     study->warnings);
}
