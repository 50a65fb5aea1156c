#include "server/commands/timelapse/schedule.h"

#include <math.h>

#include "common/base/datetime.h"

static void append_time(json_t *times, double timestamp, GTimeZone *zone)
{
    g_autofree char *text = datetime_format_timestamp(timestamp, zone);
    json_array_append_new(times, json_string(text));
}

/* The sun is sampled at equal intervals of 24 h, so that it does not jump when the clocks change. */
static bool append_year(json_t *times, const struct schedule_options *options, GTimeZone *zone,
                        struct error *error)
{
    g_autofree char *first_date = g_strdup_printf("%04d-01-01", options->year);
    GDate date;
    double start;
    if (!datetime_parse_date(first_date, &date, error))
        return error_set(error, error->code, "--year: %s", error->message);
    if (!datetime_parse_local_time(&date, options->time ? options->time : "12:00", zone, &start, error))
        return error_set(error, error->code, "--time: %s", error->message);
    for (int day = 0; day < 365 + g_date_is_leap_year(options->year); day++)
        append_time(times, start + (double)day * SECONDS_PER_DAY, zone);
    return true;
}

/* Returns the time of `event`, such as "sunrise", in the result of sun.day, or NAN if it is null. */
static double get_event_time(json_t *day, const char *event)
{
    const char *text = json_string_value(json_object_get(day, event));
    double timestamp;
    return text && datetime_parse_timestamp(text, &timestamp) ? timestamp : NAN;
}

static json_t *request_day(struct client *client, const GDate *date, const char *zone, json_t *site,
                           struct error *error)
{
    char date_text[sizeof "YYYY-MM-DD"];
    g_date_strftime(date_text, sizeof date_text, "%F", date);
    return client_call(client, "sun.day",
                       json_pack("{ss ss sO}", "date", date_text, "zone", zone, "site", site), NULL, error);
}

/* Finds the sunset that follows the sunrise of `day`. It is on the next date near the poles, or in a zone far
 * from the site. If neither date has it, `timestamp` is the end of `day`. */
static bool find_sunset(json_t *day, GDate date, const char *zone, struct client *client, json_t *site,
                        double *timestamp, struct error *error)
{
    *timestamp = get_event_time(day, "sunset");
    double sunrise = get_event_time(day, "sunrise");
    if (!isnan(sunrise) && !(*timestamp > sunrise)) {
        g_date_add_days(&date, 1);
        json_auto_t *next_day = request_day(client, &date, zone, site, error);
        if (!next_day)
            return false;
        *timestamp = get_event_time(next_day, "sunset");
    }
    if (isnan(*timestamp))
        *timestamp = get_event_time(day, "end");
    return true;
}

static bool append_day(json_t *times, const struct schedule_options *options, GTimeZone *zone,
                       struct client *client, json_t *site, struct error *error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now(zone);
    g_autofree char *date_text = options->date ? g_strdup(options->date) : g_date_time_format(now, "%F");
    GDate date;
    if (!datetime_parse_date(date_text, &date, error))
        return error_set(error, error->code, "--date: %s", error->message);
    json_auto_t *day = request_day(client, &date, options->zone, site, error);
    if (!day)
        return false;

    json_t *first_sample = json_array_get(json_object_get(day, "path"), 0);
    if (!options->from && !options->to && !json_is_string(json_object_get(day, "sunrise")) &&
        json_number_value(json_object_get(first_sample, "elevation")) < -1)
        return error_set(
            error, ERROR_PARAMS,
            "the sun does not rise at the site on %s; choose another --date, or give --from and --to",
            date_text);

    double step = 60 * options->step_minutes;
    double start = 60 * floor(get_event_time(day, "sunrise") / 60), end;
    if (isnan(start))
        start = get_event_time(day, "start");
    if (!find_sunset(day, date, options->zone, client, site, &end, error))
        return false;
    if (options->from && !datetime_parse_local_time(&date, options->from, zone, &start, error))
        return error_set(error, error->code, "--from: %s", error->message);
    if (options->to && !datetime_parse_local_time(&date, options->to, zone, &end, error))
        return error_set(error, error->code, "--to: %s", error->message);
    if (end <= start) {
        g_autofree char *from = datetime_format_timestamp(start, zone),
                        *to = datetime_format_timestamp(end, zone);
        return error_set(error, ERROR_PARAMS, "%s (%s) must be later than %s (%s)",
                         options->to ? "--to" : "sunset", to, options->from ? "--from" : "sunrise", from);
    }
    for (int i = 0; start + i * step <= end; i++)
        append_time(times, start + i * step, zone);
    return true;
}

json_t *schedule_create(const struct schedule_options *options, struct client *client, json_t *site,
                        struct error *error)
{
    if (!json_is_object(site)) {
        error_set(error, ERROR_PARAMS,
                  "the model does not say where it lies; give --site LATITUDE,LONGITUDE");
        return NULL;
    }
    g_autoptr(GTimeZone) zone = datetime_find_zone(options->zone, error);
    json_auto_t *times = json_array();
    bool succeeded = zone && (options->year ? append_year(times, options, zone, error)
                                            : append_day(times, options, zone, client, site, error));
    return succeeded ? json_incref(times) : NULL;
}
