/* Applies a study's tests to its measurements. */
#include <math.h>

#include "server/analysis/study/study.h"

#define MIN_NOTED_BUILT_PERCENT 25

static void judge_added_shadow(const struct study *study, struct study_verdict *verdict)
{
    const struct study_date *date = study_get_date(study, verdict->test->date_index);
    const GArray *intervals = study_get_area_result(study, &study->areas[verdict->subject],
                                                    verdict->test->date_index, verdict->scenario)
                                  ->added_shadow;
    double seconds = intervals ? 0 : NAN;
    for (guint i = 0; intervals && i < intervals->len; i++)
        seconds += g_array_index(intervals, struct time_interval, i).end -
                   g_array_index(intervals, struct time_interval, i).start;
    verdict->value = round_figure(seconds / 3600, verdict->test->decimals);
    g_autofree char *times = study_format_intervals(study, date, intervals);
    if (*times)
        g_snprintf(verdict->text, sizeof verdict->text, "Added shadow from %s%s", times,
                   date->uses_standard_time ? " (standard time)" : "");
    else
        g_strlcpy(verdict->text,
                  intervals ? "No added shadow" : "Not assessed: it needs a proposal and a single day",
                  sizeof verdict->text);
}

/* A verdict is quoted alone, so it says when it is about a roof, or leaves out a large part of its area. */
static void append_surface_note(const struct study *study, struct study_verdict *verdict)
{
    const struct study_area *area = &study->areas[verdict->subject];
    const struct area_result *result = study_get_area_result(study, area, 0, verdict->scenario);
    double built_percent = 100 * result->built_area / area->polygon.area;
    size_t length = strlen(verdict->text);
    if (result->is_on_roof)
        g_strlcat(verdict->text, " (on a roof)", sizeof verdict->text);
    else if (built_percent >= MIN_NOTED_BUILT_PERCENT)
        g_snprintf(verdict->text + length, sizeof verdict->text - length,
                   " (%.0f %% is built over and left out)", built_percent);
}

/* Returns why a window gets no verdict, or NULL. */
static const char *find_exemption(const struct study *study, const struct study_verdict *verdict)
{
    const struct criterion *criterion = verdict->test->criterion;
    double equator_azimuth = study->site.north + (study->site.latitude < 0 ? 0 : 180);
    if (fabs(remainder(study->windows[verdict->subject].azimuth - equator_azimuth, 360)) >
        criterion->max_facing)
        return study->site.latitude < 0 ? "Not tested: faces south" : "Not tested: faces north";
    if (criterion->metric >= CRITERION_APSH && !study->weather)
        return "Not assessed: no weather file";
    if (isnan(verdict->value))
        return isnan(verdict->former) ? "Not in this scenario" : "Demolished";
    return NULL;
}

static void judge_subject(const struct study *study, struct study_verdict *verdict)
{
    const struct criterion *criterion = verdict->test->criterion;
    const char *exemption = criterion_is_for_areas(criterion) ? NULL : find_exemption(study, verdict);
    if (criterion->metric == CRITERION_ADDED_SHADOW) {
        judge_added_shadow(study, verdict);
    } else if (exemption) {
        g_strlcpy(verdict->text, exemption, sizeof verdict->text);
    } else {
        const double *apsh =
            criterion->metric >= CRITERION_APSH ? study->window_values[METRIC_APSH] + verdict->subject : NULL;
        verdict->judgment =
            criterion_judge(criterion, verdict->former, verdict->value,
                            apsh ? apsh[0] - apsh[verdict->scenario * study->window_count] : NAN);
        g_strlcpy(verdict->text, verdict->judgment.text, sizeof verdict->text);
        if (criterion_is_for_areas(criterion))
            append_surface_note(study, verdict);
    }
}

void study_judge(struct study *study)
{
    for (size_t scenario = study_get_first_judged_scenario(study); scenario < study->scenario_count;
         scenario++)
        for (guint i = 0; i < study->tests->len; i++) {
            const struct study_test *test = study_get_test(study, i);
            size_t count = criterion_is_for_areas(test->criterion) ? study->area_count : study->window_count;
            if (count > 0 && test->criterion->metric >= CRITERION_APSH && !study->weather)
                study_add_note(
                    study->warnings,
                    "Probable sunlight hours are not assessed, because the study has no weather file.");
            for (size_t subject = 0; subject < count; subject++) {
                struct study_verdict verdict = {test,
                                                subject,
                                                scenario,
                                                .former = scenario ? test->values[subject] : NAN,
                                                .value = test->values[scenario * count + subject],
                                                .judgment.ratio = NAN};
                judge_subject(study, &verdict);
                g_array_append_val(study->verdicts, verdict);
            }
        }
}

void study_count_verdicts(const struct study *study, const struct criterion *criterion, size_t scenario,
                          size_t counts[VERDICT_FAIL + 1])
{
    memset(counts, 0, (VERDICT_FAIL + 1) * sizeof *counts);
    for (guint i = 0; i < study->verdicts->len; i++) {
        const struct study_verdict *verdict = &g_array_index(study->verdicts, struct study_verdict, i);
        counts[verdict->judgment.status] +=
            verdict->test->criterion == criterion && verdict->scenario == scenario;
    }
}
