/* Planning criteria as data, and the one function that turns figures into a verdict. Thread-safe. */
#pragma once

#include "common/schema/field_descriptor.h"
#include "common/view/scene_metadata.h"

#define MAX_CRITERIA 16

enum criterion_metric {
    CRITERION_SHARE, /* the first two are for areas, and the others for windows */
    CRITERION_ADDED_SHADOW,
    CRITERION_SUN_HOURS,
    CRITERION_VSC,
    CRITERION_APSH,
    CRITERION_APSH_WINTER,
};

/* See docs/sun-studies.md. An absent number is NaN. */
struct criterion {
    char title[NAME_SIZE];
    enum criterion_metric metric;
    json_t *dates; /* "MM-DD" or "MM-DD..MM-DD"; NULL for the study's own */
    bool chosen_day, needs_min_elevation, standard_time;
    double hours, target, min_ratio, min_annual_loss, max_facing, min_elevation, margin_hours;
};

struct standard {
    char name[NAME_SIZE], title[2 * NAME_SIZE], source[8 * NAME_SIZE];
    json_t *criteria; /* borrowed from `json` */
    json_t *json;     /* owned */
    struct criterion items[MAX_CRITERIA];
    size_t count;
};

enum verdict_status { VERDICT_NONE, VERDICT_PASS, VERDICT_UNCHANGED, VERDICT_FAIL };
extern const char *const verdict_status_names[];

struct judgment {
    enum verdict_status status;
    const char *text; /* static */
    double ratio;     /* of the value to the former value, rounded down; or NaN */
};

/* Returns a new array of the built-in standards. */
json_t *standard_list_builtin(void);
/* `input` is the name of a built-in standard, or an object like one. Release `json` even on failure. */
bool standard_parse(struct standard *standard, json_t *input, struct error *error);
/* The test without a standard: `share` percent of an area gets `hours` a day. */
void standard_init_plain(struct standard *standard, double hours, double share);

static inline bool criterion_is_for_areas(const struct criterion *criterion)
{
    return criterion->metric <= CRITERION_ADDED_SHADOW;
}

/* Takes values as they are shown. `former` is NaN if there is none. `annual_loss` is that of APSH. */
struct judgment criterion_judge(const struct criterion *criterion, double former, double value,
                                double annual_loss);

/* Parses the object `json` into `values`. An error begins with `path`. */
bool study_parse_object(const struct field_descriptor *table, void *values, json_t *json, const char *path,
                        struct error *error);
/* Accepts NULL, or an array of at most `max_count` elements. */
bool study_check_array(json_t *json, const char *path, size_t max_count, struct error *error);
