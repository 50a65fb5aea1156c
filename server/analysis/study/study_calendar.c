/* A study's dates and times, and the tests that its standard makes on them. */
#include <math.h>

#include "common/base/datetime.h"
#include "common/base/limits.h"
#include "server/analysis/study/study.h"

#define MAX_DATES 400
#define MAX_TIMES 288
#define MONTH_DAY_LENGTH 5 /* "03-21" */

static const char *const DEFAULT_DAYS[] = {"03-21", "06-21", "12-21"};
static const char *const DEFAULT_TIMES[] = {"9:00", "12:00", "15:00"};

/* The quantity of each enum criterion_metric. */
static const struct {
    const char *name, *unit;
    int decimals;
} QUANTITIES[] = {
    {NULL, "%", 1},
    {"Duration of added shadow", "h", 2},
    {"Hours of sun", "h", 2},
    {"Vertical sky component", "%", 1},
    {"Probable sunlight hours, year", "%", 1},
    {"Probable sunlight hours, winter", "%", 1},
};

static void append_day(GString *label, GString *key, const GDate *day)
{
    char month[32];
    g_date_strftime(month, sizeof month, "%B", day);
    g_string_append_printf(label, "%s%d %s %d", label->len ? " to " : "", g_date_get_day(day), month,
                           g_date_get_year(day));
    g_string_append_printf(key, "%s%d-%02d-%02d", key->len ? "_" : "", g_date_get_year(day),
                           g_date_get_month(day), g_date_get_day(day));
}

static struct study_date create_date(const struct study *study, GDate first, GDate last)
{
    struct study_date date = {.first = first,
                              .day_count = g_date_days_between(&first, &last) + 1,
                              .start = datetime_get_day_start(&first, study->zone)};
    g_autoptr(GString) label = g_string_new(NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    append_day(label, key, &first);
    if (date.day_count > 1)
        append_day(label, key, &last);
    g_strlcpy(date.label, label->str, sizeof date.label);
    g_strlcpy(date.key, key->str, sizeof date.key);
    g_date_add_days(&last, 1);
    date.end = datetime_get_day_start(&last, study->zone);
    return date;
}

/* Parses "DAY" or "DAY..DAY". With a `year`, a DAY is "MM-DD", and a range may end in the next year. */
static bool parse_date(const struct study *study, const char *text, int year, struct study_date *date,
                       struct error *error)
{
    g_auto(GStrv) ends = g_strsplit(text && *text ? text : " ", "..", 2);
    GDate days[2];
    for (int i = 0; i < 2; i++) {
        const char *end = g_strstrip(ends[ends[1] ? i : 0]);
        if (year && strlen(end) != MONTH_DAY_LENGTH)
            return error_set(error, ERROR_PARAMS, "\"%.40s\" is not a month and a day like 03-21", end);
        g_autofree char *dated =
            year ? g_strdup_printf("%d-%s", year + (strcmp(end, ends[0]) < 0), end) : g_strdup(end);
        if (!datetime_parse_date(dated, &days[i], error))
            return false;
    }
    if (g_date_compare(&days[0], &days[1]) > 0)
        return error_set(error, ERROR_PARAMS, "%s ends before it starts", text);
    *date = create_date(study, days[0], days[1]);
    return sun_count_steps(date->start, date->end, 60 * study->view.period.step_minutes) <=
               LIMIT_PERIOD_STEPS ||
           error_set(error, ERROR_PARAMS, "%s has more than %d steps; increase the step", text,
                     LIMIT_PERIOD_STEPS);
}

/* Returns the index of `date` in the study's dates, where it is added if necessary. */
static size_t add_date(struct study *study, const struct study_date *date)
{
    for (guint i = 0; i < study->dates->len; i++)
        if (strcmp(study_get_date(study, i)->key, date->key) == 0)
            return i;
    g_array_append_val(study->dates, *date);
    return study->dates->len - 1;
}

static void add_test(struct study *study, const struct criterion *criterion, const struct study_date *date)
{
    struct study_test test = {.criterion = criterion,
                              .date = date ? *date : (struct study_date){.day_count = 0},
                              .unit = QUANTITIES[criterion->metric].unit,
                              .decimals = QUANTITIES[criterion->metric].decimals};
    bool is_range = test.date.day_count > 1;
    if (criterion->metric == CRITERION_SHARE)
        g_snprintf(test.quantity, sizeof test.quantity, "Share with %g h of sun or more%s", criterion->hours,
                   is_range ? " a day" : "");
    else
        g_snprintf(test.quantity, sizeof test.quantity, "%s%s", QUANTITIES[criterion->metric].name,
                   is_range ? " on the worst day" : "");
    if (criterion_is_for_areas(criterion))
        test.date_index = add_date(study, &test.date);
    if (criterion->metric == CRITERION_ADDED_SHADOW) {
        study_get_date(study, test.date_index)->margin_hours = criterion->margin_hours;
        study_get_date(study, test.date_index)->uses_standard_time = criterion->standard_time;
    }
    g_array_append_val(study->tests, test);
}

static int get_month_day(const GDate *day)
{
    return 100 * (int)g_date_get_month(day) + g_date_get_day(day);
}

/* Tests each of the user's days that is within `range` in any year, or else its last day. */
static void add_chosen_day_tests(struct study *study, const struct criterion *criterion,
                                 const struct study_date *range, guint user_date_count)
{
    GDate last = range->first;
    g_date_add_days(&last, (guint)range->day_count - 1);
    int start = get_month_day(&range->first), end = get_month_day(&last);
    guint previous_count = study->tests->len;
    for (guint i = 0; i < user_date_count; i++) {
        struct study_date date = *study_get_date(study, i);
        int day = get_month_day(&date.first);
        if (date.day_count == 1 && (start <= end ? day >= start && day <= end : day >= start || day <= end))
            add_test(study, criterion, &date);
    }
    if (study->tests->len > previous_count)
        return;
    struct study_date date = create_date(study, last, last);
    add_test(study, criterion, &date);
}

static bool add_tests(struct study *study, const struct criterion *criterion, int year, guint user_date_count,
                      struct error *error)
{
    if (criterion->needs_min_elevation && study->view.period.min_elevation == 0)
        return error_set(
            error, ERROR_PARAMS,
            "the standard %s needs the lowest sun that counts in your country, in degrees above 0: set "
            "period.min_elevation in the view, or give --min-elevation",
            study->standard.name);
    if (criterion->metric > CRITERION_SUN_HOURS)
        add_test(study, criterion, NULL);
    for (guint i = 0; criterion->metric <= CRITERION_SUN_HOURS && !criterion->dates && i < user_date_count;
         i++)
        add_test(study, criterion, study_get_date(study, i));
    for (size_t i = 0; i < json_array_size(criterion->dates); i++) {
        struct study_date date = {.day_count = 0};
        if (!parse_date(study, json_string_value(json_array_get(criterion->dates, i)), year, &date, error))
            return error_set(error, error->code, "standard: the dates of \"%s\": %s", criterion->title,
                             error->message);
        if (criterion->chosen_day)
            add_chosen_day_tests(study, criterion, &date, user_date_count);
        else
            add_test(study, criterion, &date);
    }
    return true;
}

/* Without dates, a study with a standard shows only the days on which it tests areas, or else 21 March. */
static size_t count_default_days(const struct study *study)
{
    bool dates_areas = false, needs_dates = !study->document.standard;
    for (size_t i = 0; i < study->standard.count; i++) {
        const struct criterion *criterion = &study->standard.items[i];
        dates_areas |= criterion_is_for_areas(criterion) && json_array_size(criterion->dates) > 0;
        needs_dates |= criterion->metric <= CRITERION_SUN_HOURS && !criterion->dates;
    }
    return needs_dates ? G_N_ELEMENTS(DEFAULT_DAYS) : !dates_areas;
}

static bool parse_dates(struct study *study, struct error *error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now(study->zone);
    json_t *inputs = study->document.dates;
    int year = g_date_time_get_year(now);
    size_t count = json_array_size(inputs);
    for (size_t i = 0; i < (count ? count : count_default_days(study)); i++) {
        struct study_date date = {.day_count = 0};
        if (!parse_date(study, count ? json_string_value(json_array_get(inputs, i)) : DEFAULT_DAYS[i],
                        count ? 0 : year, &date, error))
            return error_set(error, error->code, "dates: %s", error->message);
        add_date(study, &date);
    }
    if (study->dates->len > 0)
        year = g_date_get_year(&study_get_date(study, 0)->first);
    guint user_date_count = study->dates->len;
    for (size_t i = 0; i < study->standard.count; i++)
        if (!add_tests(study, &study->standard.items[i], year, user_date_count, error))
            return false;
    return true;
}

static bool parse_time(const struct study *study, const GDate *day, const char *text, double *timestamp,
                       struct error *error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(text ? text : ""));
    return datetime_parse_local_time(day, stripped, study->zone, timestamp, error);
}

GArray *study_list_plan_times(const struct study *study, const struct study_date *date, struct error *error)
{
    g_autoptr(GArray) timestamps = g_array_new(FALSE, FALSE, sizeof(double));
    json_t *inputs = study->document.times;
    size_t count = date->day_count > 1 ? 0 : inputs ? json_array_size(inputs) : G_N_ELEMENTS(DEFAULT_TIMES);
    for (size_t i = 0; i < count; i++) {
        double timestamp;
        if (!parse_time(study, &date->first,
                        inputs ? json_string_value(json_array_get(inputs, i)) : DEFAULT_TIMES[i], &timestamp,
                        error)) {
            error_set(error, error->code, "times: %s", error->message);
            return NULL;
        }
        bool is_repeated = false;
        for (guint n = 0; n < timestamps->len; n++)
            is_repeated |= g_array_index(timestamps, double, n) == timestamp;
        if (!is_repeated)
            g_array_append_val(timestamps, timestamp);
    }
    return g_steal_pointer(&timestamps);
}

static bool find_day(const struct study *study, const struct study_date *date, int day_index,
                     struct time_interval *day, struct error *error)
{
    GDate first = date->first, next;
    g_date_add_days(&first, (guint)day_index);
    next = first;
    g_date_add_days(&next, 1);
    *day = (struct time_interval){datetime_get_day_start(&first, study->zone),
                                  datetime_get_day_start(&next, study->zone)};
    json_t *range = study->document.time_range;
    return !range ||
           (parse_time(study, &first, json_string_value(json_array_get(range, 0)), &day->start, error) &&
            parse_time(study, &first, json_string_value(json_array_get(range, 1)), &day->end, error) &&
            (day->start < day->end ||
             error_set(error, ERROR_PARAMS, "the second time must be later than the first")));
}

struct time_interval study_get_day(const struct study *study, const struct study_date *date, int day_index)
{
    struct time_interval day;
    struct error error; /* study_parse_calendar has checked every day */
    find_day(study, date, day_index, &day, &error);
    return day;
}

static bool check_time_range(const struct study *study, const struct study_date *date, struct error *error)
{
    struct time_interval day;
    for (int i = 0; study->document.time_range && i < date->day_count; i++)
        if (!find_day(study, date, i, &day, error))
            return error_set(error, error->code, "time_range: %s", error->message);
    return true;
}

static bool check_times(const struct study *study, struct error *error)
{
    for (guint i = 0; i < study->tests->len; i++)
        if (!check_time_range(study, &study_get_test(study, i)->date, error))
            return false;
    size_t figure_count = 0;
    for (guint i = 0; i < study->dates->len; i++) {
        g_autoptr(GArray) timestamps = study_list_plan_times(study, study_get_date(study, i), error);
        if (!timestamps || !check_time_range(study, study_get_date(study, i), error))
            return false;
        figure_count += (timestamps->len + 2) * study->scenario_count;
    }
    return figure_count <= LIMIT_STUDY_FIGURES ||
           error_set(error, ERROR_LIMIT,
                     "the dates, times and scenarios make about %zu plans and maps, and the limit is %d",
                     figure_count, LIMIT_STUDY_FIGURES);
}

bool study_parse_calendar(struct study *study, struct error *error)
{
    const struct study_document *document = &study->document;
    if (!*document->zone)
        return error_set(error, ERROR_PARAMS,
                         "zone is required: the site's time zone, such as Europe/Amsterdam");
    study->zone = datetime_find_zone(document->zone, error);
    if (!study->zone || !study_check_array(document->dates, "dates", MAX_DATES, error) ||
        !study_check_array(document->times, "times", MAX_TIMES, error) ||
        !study_check_array(document->time_range, "time_range", 2, error) || !parse_dates(study, error))
        return false;
    study->area_hours = document->hours;
    study->area_min_elevation = study->view.period.min_elevation;
    for (size_t i = study->standard.count; i-- > 0;) {
        const struct criterion *criterion = &study->standard.items[i];
        study->area_hours = criterion->metric == CRITERION_SHARE ? criterion->hours : study->area_hours;
        if (criterion_is_for_areas(criterion))
            study->area_min_elevation = fmax(study->area_min_elevation, criterion->min_elevation);
    }
    return check_times(study, error);
}

GArray *study_sample_suns(const struct study *study, const struct study_date *date, int first_day,
                          int day_count, double min_elevation)
{
    GArray *directions = directions_create_array();
    for (int i = first_day; i < first_day + day_count; i++) {
        struct time_interval day = study_get_day(study, date, i);
        struct sun_period period = {day.start, day.end, 60 * study->view.period.step_minutes,
                                    fmax(min_elevation, study->view.period.min_elevation)};
        size_t count;
        g_autofree struct sun_step *steps = sun_sample_period(&period, &study->site, &count, NULL);
        for (size_t n = 0; n < count; n++)
            directions_append(directions, steps[n].sun, steps[n].hours / day_count, 0);
    }
    return directions;
}

static GTimeSpan get_utc_offset(const struct study *study, double timestamp)
{
    g_autoptr(GDateTime) local = datetime_convert_to_zone(timestamp, study->zone);
    return g_date_time_get_utc_offset(local);
}

char *study_format_time(const struct study *study, double timestamp, bool in_standard_time,
                        const char *format)
{
    /* Standard time has the least offset of the year. */
    GTimeSpan offset = get_utc_offset(study, timestamp);
    for (int quarter = 1; in_standard_time && quarter < 4; quarter++)
        offset = MIN(offset, get_utc_offset(study, timestamp - quarter * 91.0 * SECONDS_PER_DAY));
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset((gint32)(offset / G_TIME_SPAN_SECOND));
    g_autoptr(GDateTime) local = datetime_convert_to_zone(timestamp, zone);
    return g_date_time_format(local, format);
}

char *study_format_intervals(const struct study *study, const struct study_date *date,
                             const GArray *intervals)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; intervals && i < intervals->len; i++) {
        const struct time_interval *interval = &g_array_index(intervals, struct time_interval, i);
        g_autofree char *start = study_format_time(study, interval->start, date->uses_standard_time, "%H:%M");
        g_autofree char *end = study_format_time(study, interval->end, date->uses_standard_time, "%H:%M");
        g_string_append_printf(text, "%s%s to %s", i ? ", " : "", start, end);
    }
    return g_string_free(text, FALSE);
}
