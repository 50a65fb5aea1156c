/* A study: its document, parsed, and its results. Results are stored as they are shown, already rounded, so
 * that the report, the tables and the verdicts cannot disagree. Scenario 0 is the existing site. */
#pragma once

#include "common/base/datetime.h"
#include "server/analysis/area_grid.h"
#include "server/analysis/gis/map_projection.h"
#include "server/analysis/metrics.h"
#include "server/analysis/study/criteria.h"

#define STUDY_VERSION 1

/* A building that a scenario adds. Members up to `turn` are the document's. */
struct study_addition {
    char name[NAME_SIZE], scene[NAME_SIZE], layer[NAME_SIZE];
    double box[3], scale[3]; /* width, depth and height */
    json_t *at;
    int up;
    double unit, height_offset, turn;

    char view_layer[NAME_SIZE];
    uint32_t layer_index;
    double north_turn;  /* degrees that are added to `turn`; see layer_compute_north_turn */
    double position[3]; /* world: the center of its base, or of its ground floor if it has foundations */
    double size[3];     /* width, depth, and height above `position` */
};

struct study_scenario {
    char name[NAME_SIZE];
    json_t *remove, *add;

    struct study_addition *additions;
    size_t addition_count;
    struct view view;
    struct site_model model;
};

/* One day, or a range of days. */
struct study_date {
    char label[64]; /* "21 March 2027" */
    char key[32];   /* "2027-03-21", for file names and tables */
    GDate first;
    int day_count;
    double start, end;
    /* For the times of added shadow. */
    double margin_hours;
    bool uses_standard_time;
};

struct time_interval {
    double start, end;
};

struct area_result {
    bool is_on_roof;
    double measured_area, built_area;
    double mean_hours, min_hours, max_hours, share_percent, hours_lost; /* a day; `hours_lost` may be NaN */
    GArray *added_shadow; /* of struct time_interval; NULL for the existing site and for a range of days */
};

struct study_area {
    char name[NAME_SIZE];
    json_t *rings;

    struct ground_polygon polygon;
    double cell_size;
    struct area_result *results; /* by date, then scenario */
};

struct study_window {
    char name[NAME_SIZE];
    double position[3], azimuth; /* easting, northing and height; the azimuth is NaN until resolved */

    struct sensor sensor;
    uint32_t object; /* whose facade it is on, or 0 */
    uint32_t layer;
};

/* A criterion applied to one date. */
struct study_test {
    const struct criterion *criterion;
    struct study_date date; /* `day_count` is 0 if the metric has no date */
    size_t date_index;      /* in the study's dates, for areas */
    char quantity[NAME_SIZE];
    const char *unit;
    int decimals;
    double *values; /* by scenario, then subject; NaN if not measured */
};

struct study_verdict {
    const struct study_test *test;
    size_t subject, scenario;
    double former, value; /* or NaN */
    struct judgment judgment;
    char text[2 * NAME_SIZE];
};

struct study_plans {
    double frame[3]; /* easting, northing and width, or NaN */
    int width;
    bool roofs;
};

struct study_document {
    int version;
    char title[4 * NAME_SIZE], author[2 * NAME_SIZE], zone[NAME_SIZE], weather[NAME_SIZE];
    json_t *view, *dates, *times, *time_range, *standard, *scenarios, *areas, *windows;
    double hours, share;
    struct study_plans plans;
};

struct study {
    json_t *json; /* borrowed */
    struct study_document document;
    struct view view; /* the existing site */
    struct study_scenario *scenarios;
    size_t scenario_count;

    GTimeZone *zone;
    struct standard standard;
    GArray *dates, *tests; /* of struct study_date and struct study_test */
    struct study_area *areas;
    struct study_window *windows;
    size_t area_count, window_count;
    double area_hours, area_min_elevation; /* the threshold and the lowest sun of every area figure and map */

    struct analysis_task *task;
    struct site site;
    struct map_crs crs;
    struct weather *weather;                  /* or NULL */
    const struct shared_buffer *weather_file; /* its EPW text, if the request has that; else NULL */
    /* By scenario, then window. NULL if not measured; NaN where the window does not exist. */
    double *window_values[METRIC_COUNT];
    double *window_hours; /* by date, then as above */
    GArray *verdicts;     /* of struct study_verdict */
    json_t *assumptions, *warnings;
};

/* Call study_clear() even on failure. The first parses only what the scenarios' view needs. */
bool study_parse_scenarios(struct study *study, json_t *json, const char *default_scene, struct error *error);
bool study_parse_document(struct study *study, json_t *json, const char *default_scene, struct error *error);
void study_clear(struct study *study);

/* Parses the dates and the times, and creates the tests. */
bool study_parse_calendar(struct study *study, struct error *error);
/* Returns a new array of double: the timestamps of the shadow plans of `date`, which is empty for a range. */
GArray *study_list_plan_times(const struct study *study, const struct study_date *date, struct error *error);
/* The part of the day `day_index` of `date` in which hours count. */
struct time_interval study_get_day(const struct study *study, const struct study_date *date, int day_index);
/* Returns a new array of struct weighted_direction for `day_count` days from `first_day`. Channel 0 has hours
 * divided by `day_count`. */
GArray *study_sample_suns(const struct study *study, const struct study_date *date, int first_day,
                          int day_count, double min_elevation);
/* Formats with g_date_time_format() in the site's zone. Free the result with g_free. */
char *study_format_time(const struct study *study, double timestamp, bool in_standard_time,
                        const char *format);
/* "09:10 to 11:40, 14:00 to 14:20", or "". Free it with g_free. */
char *study_format_intervals(const struct study *study, const struct study_date *date,
                             const GArray *intervals);

/* In this order. They set study->task->error on failure. */
bool study_build_scenarios(struct study *study);
bool study_measure_windows(struct study *study, double progress_start, double progress_end);
bool study_measure_areas(struct study *study, double progress_start, double progress_end);
void study_judge(struct study *study);

/* Sets `added_shadow` in the results of `area`, whose cells in the scenario are `grid`. */
bool study_measure_added_shadow(struct study *study, struct study_area *area, size_t scenario_index,
                                const struct area_grid *grid);

/* Returns a new object: the result of study.run, without files. */
json_t *study_results_to_json(const struct study *study);
/* Counts the verdicts of one criterion and scenario, by status. */
void study_count_verdicts(const struct study *study, const struct criterion *criterion, size_t scenario,
                          size_t counts[VERDICT_FAIL + 1]);

/* Appends a sentence to `notes`, which is study->assumptions or study->warnings, unless it is there. */
G_GNUC_PRINTF(2, 3) void study_add_note(json_t *notes, const char *format, ...);

static inline bool study_scenario_adds_layer(const struct study_scenario *scenario, uint32_t layer)
{
    for (size_t i = 0; i < scenario->addition_count; i++)
        if (scenario->additions[i].layer_index == layer)
            return true;
    return false;
}

static inline struct study_date *study_get_date(const struct study *study, size_t index)
{
    return &g_array_index(study->dates, struct study_date, index);
}

static inline struct study_test *study_get_test(const struct study *study, size_t index)
{
    return &g_array_index(study->tests, struct study_test, index);
}

static inline struct area_result *
study_get_area_result(const struct study *study, const struct study_area *area, size_t date, size_t scenario)
{
    return &area->results[date * study->scenario_count + scenario];
}

/* The scenarios from this index on get verdicts: the proposals, or else the existing site. */
static inline size_t study_get_first_judged_scenario(const struct study *study)
{
    return study->scenario_count > 1;
}

static inline const char *study_get_subject_name(const struct study *study,
                                                 const struct study_verdict *verdict)
{
    return criterion_is_for_areas(verdict->test->criterion) ? study->areas[verdict->subject].name
                                                            : study->windows[verdict->subject].name;
}
