#include "server/analysis/study/criteria.h"

#include <math.h>

#include "common/base/embedded.h"
#include "server/analysis/area_grid.h"
#include "server/analysis/request.h"

#define TOLERANCE 1e-9
#define MAX_CRITERION_DATES 24

extern const struct embedded_file embedded_standards[];

const char *const verdict_status_names[] = {"none", "pass", "unchanged", "fail"};

#define NUMBER(member, high) DESCRIBE_FIELD(struct criterion, member, FIELD_NUMBER), .max = (high)
static const struct field_descriptor criterion_fields[] = {
    {DESCRIBE_FIELD(struct criterion, title, FIELD_TEXT), .required = true},
    {DESCRIBE_FIELD(struct criterion, metric, FIELD_CHOICE), .required = true,
     .choices =
         (const char *const[]){"share", "added_shadow", "sun_hours", "vsc", "apsh", "apsh_winter", NULL}},
    {DESCRIBE_JSON(struct criterion, dates)},
    {DESCRIBE_FIELD(struct criterion, chosen_day, FIELD_BOOL)},
    {NUMBER(hours, 24), .default_value = 2},
    {NUMBER(target, 100), .automatic = true},
    {NUMBER(min_ratio, 1), .automatic = true},
    {NUMBER(min_annual_loss, 100), .automatic = true},
    {NUMBER(max_facing, 180), .automatic = true},
    {NUMBER(min_elevation, 90)},
    {DESCRIBE_FIELD(struct criterion, needs_min_elevation, FIELD_BOOL)},
    {NUMBER(margin_hours, 12)},
    {DESCRIBE_FIELD(struct criterion, standard_time, FIELD_BOOL)},
    {0},
};

static const struct field_descriptor standard_fields[] = {
    {DESCRIBE_FIELD(struct standard, name, FIELD_TEXT)},
    {DESCRIBE_FIELD(struct standard, title, FIELD_TEXT), .required = true},
    {DESCRIBE_FIELD(struct standard, source, FIELD_TEXT)},
    {DESCRIBE_JSON(struct standard, criteria), .required = true},
    {0},
};

bool study_parse_object(const struct field_descriptor *table, void *values, json_t *json, const char *path,
                        struct error *error)
{
    if (!json_is_object(json))
        return error_set(error, ERROR_PARAMS, "%s must be an object", path);
    return fields_parse_params(table, values, json, error) ||
           error_set(error, error->code, "%s: %s", path, error->message);
}

bool study_check_array(json_t *json, const char *path, size_t max_count, struct error *error)
{
    if (json && !json_is_array(json))
        return error_set(error, ERROR_PARAMS, "%s must be an array", path);
    return json_array_size(json) <= max_count ||
           error_set(error, ERROR_LIMIT, "%s has %zu entries, and the limit is %zu", path,
                     json_array_size(json), max_count);
}

json_t *standard_list_builtin(void)
{
    json_t *standards = json_array();
    for (const struct embedded_file *file = embedded_standards; file->path; file++)
        json_array_append_new(standards, json_loads((const char *)file->data, 0, NULL));
    return standards;
}

static json_t *find_builtin(const char *name, struct error *error)
{
    json_auto_t *standards = standard_list_builtin();
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(standards); i++) {
        const char *candidate = json_string_value(json_object_get(json_array_get(standards, i), "name"));
        if (g_ascii_strcasecmp(candidate, name) == 0)
            return json_incref(json_array_get(standards, i));
        g_string_append_printf(names, "%s, ", candidate);
    }
    error_set(error, ERROR_PARAMS, "standard must be one of %sor criteria of your own, not \"%.60s\"",
              names->str, name);
    return NULL;
}

static bool parse_criterion(struct criterion *criterion, json_t *json, size_t index, struct error *error)
{
    g_autofree char *path = g_strdup_printf("standard.criteria[%zu]", index);
    g_autofree char *dates_path = g_strconcat(path, ".dates", NULL);
    if (!study_parse_object(criterion_fields, criterion, json, path, error) ||
        !study_check_array(criterion->dates, dates_path, MAX_CRITERION_DATES, error))
        return false;
    if (criterion->dates && criterion->metric > CRITERION_SUN_HOURS)
        return error_set(error, ERROR_PARAMS, "%s applies only to share, added_shadow and sun_hours",
                         dates_path);
    return !isnan(criterion->target) == (criterion->metric != CRITERION_ADDED_SHADOW) ||
           error_set(error, ERROR_PARAMS,
                     "%s: every metric but added_shadow needs a target, and that takes none", path);
}

bool standard_parse(struct standard *standard, json_t *input, struct error *error)
{
    standard->json =
        json_is_string(input) ? find_builtin(json_string_value(input), error) : json_incref(input);
    if (!standard->json ||
        !study_parse_object(standard_fields, standard, standard->json, "standard", error) ||
        !study_check_array(standard->criteria, "standard.criteria", MAX_CRITERIA, error))
        return false;
    for (standard->count = 0; standard->count < json_array_size(standard->criteria); standard->count++)
        if (!parse_criterion(&standard->items[standard->count],
                             json_array_get(standard->criteria, standard->count), standard->count, error))
            return false;
    return true;
}

void standard_init_plain(struct standard *standard, double hours, double share)
{
    *standard = (struct standard){.count = 1};
    struct criterion *criterion = &standard->items[0];
    fields_set_defaults(criterion_fields, criterion);
    g_strlcpy(criterion->title, "Sunlight on open space", sizeof criterion->title);
    criterion->hours = hours;
    criterion->target = share;
}

struct judgment criterion_judge(const struct criterion *criterion, double former, double value,
                                double annual_loss)
{
    double ratio = former > 0 ? round_down_figure(value / former, 2) : NAN;
    if (value >= criterion->target - TOLERANCE)
        return (struct judgment){VERDICT_PASS, "Met", ratio};
    if (isnan(former))
        return (struct judgment){VERDICT_FAIL, "Not met", ratio};
    /* A criterion that allows a loss is also met by no loss. */
    if (value >= former && !isnan(criterion->min_ratio))
        return (struct judgment){
            VERDICT_PASS,
            value > former ? "Under the target, but improved" : "Under the target, with no loss", ratio};
    if (value >= former)
        return (struct judgment){VERDICT_UNCHANGED,
                                 value > former ? "Not met, but improved" : "Not met, as now", ratio};
    if (isnan(criterion->min_ratio))
        return (struct judgment){
            VERDICT_FAIL, former >= criterion->target - TOLERANCE ? "No longer met" : "Not met, and reduced",
            ratio};
    if (ratio >= criterion->min_ratio - TOLERANCE || annual_loss <= criterion->min_annual_loss + TOLERANCE)
        return (struct judgment){VERDICT_PASS, "Under the target, but the loss is allowed", ratio};
    return (struct judgment){VERDICT_FAIL, "Adverse", ratio};
}
