#include "common/base/datetime.h"

#include <math.h>

#define MIN_YEAR 1800
#define MAX_YEAR 2200

bool datetime_parse_timestamp(const char *text, double *timestamp)
{
    g_autofree char *upper = g_ascii_strup(text, -1);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(upper, NULL);
    if (!time || g_date_time_get_year(time) < MIN_YEAR || g_date_time_get_year(time) > MAX_YEAR)
        return false;
    g_autoptr(GDateTime) truncated = g_date_time_add(time, -g_date_time_get_microsecond(time));
    *timestamp = (double)g_date_time_to_unix(truncated) + g_date_time_get_microsecond(time) * 1e-6;
    return true;
}

/* After a zone's last listed transition, GLib takes a daylight saving offset of 0 for an omitted one.
 * Ireland's rule, "IST-1GMT0", then puts its winter, which is named GMT, at +02:00, and so ends it two hours
 * early. */
static bool is_in_misparsed_interval(GTimeZone *zone, gint64 timestamp)
{
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, timestamp);
    return g_time_zone_get_offset(zone, interval) != 0 &&
           g_strcmp0(g_time_zone_get_abbreviation(zone, interval), "GMT") == 0;
}

static int get_utc_offset(GTimeZone *zone, gint64 timestamp)
{
    if (is_in_misparsed_interval(zone, timestamp) || is_in_misparsed_interval(zone, timestamp - 7200))
        return 0;
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, timestamp));
}

GDateTime *datetime_convert_to_zone(double timestamp, GTimeZone *zone)
{
    gint64 seconds = llround(timestamp);
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(seconds);
    /* Round the offset to minutes: RFC 3339 cannot express the seconds of pre-standard-time offsets. */
    g_autoptr(GTimeZone) fixed = g_time_zone_new_offset(get_utc_offset(zone, seconds) / 60 * 60);
    return g_date_time_to_timezone(utc, fixed);
}

char *datetime_format_timestamp(double timestamp, GTimeZone *zone)
{
    g_autoptr(GDateTime) local = datetime_convert_to_zone(timestamp, zone);
    return g_date_time_format(local, "%Y-%m-%dT%H:%M:%S%:z");
}

GTimeZone *datetime_find_zone(const char *name, struct error *error)
{
    /* Validate `name` first: GLib would also open a path, or parse "UTC+1" as a POSIX rule (one hour
     * west). */
    bool is_name =
        g_regex_match_simple("^[A-Z][A-Za-z_]*(/[A-Za-z0-9_+-]+){0,2}$", name, G_REGEX_DOLLAR_ENDONLY, 0);
    GTimeZone *zone = is_name ? g_time_zone_new_identifier(name) : NULL;
    if (!zone)
        error_set(error, ERROR_PARAMS,
                  "unknown time zone \"%s\"; expected an IANA name such as Europe/Amsterdam", name);
    return zone;
}

bool datetime_parse_date(const char *text, GDate *date, struct error *error)
{
    g_autofree char *noon = g_strconcat(text, "T12:00:00Z", NULL);
    double timestamp;
    if (!datetime_parse_timestamp(noon, &timestamp))
        return error_set(error, ERROR_PARAMS,
                         "\"%s\" is not a date from %d to %d; expected a format like 2027-03-21", text,
                         MIN_YEAR, MAX_YEAR);
    g_date_clear(date, 1);
    g_date_set_dmy(date, 1, G_DATE_JANUARY, 1970);
    g_date_set_julian(date, (guint32)(g_date_get_julian(date) + floor(timestamp / SECONDS_PER_DAY)));
    return true;
}

/* Local 00:00 of `date` in seconds since 1970, without any UTC offset applied. */
static gint64 get_local_midnight(const GDate *date)
{
    GDate epoch;
    g_date_clear(&epoch, 1);
    g_date_set_dmy(&epoch, 1, G_DATE_JANUARY, 1970);
    return (gint64)g_date_days_between(&epoch, date) * SECONDS_PER_DAY;
}

/* Returns how many UTC timestamps (0, 1 or 2) map to `local_seconds`, and stores them in `timestamps` in
 * ascending order. For a time in a daylight saving gap, timestamps[0] uses the offset before the
 * transition. */
static int resolve_local_time(gint64 local_seconds, GTimeZone *zone, gint64 timestamps[2])
{
    int offset_before = get_utc_offset(zone, local_seconds - SECONDS_PER_DAY),
        offset_after = get_utc_offset(zone, local_seconds + SECONDS_PER_DAY), count = 0;
    timestamps[0] = local_seconds - offset_before;
    if (get_utc_offset(zone, local_seconds - offset_before) == offset_before)
        count++;
    if (offset_after != offset_before && get_utc_offset(zone, local_seconds - offset_after) == offset_after)
        timestamps[count++] = local_seconds - offset_after;
    return count;
}

double datetime_get_day_start(const GDate *date, GTimeZone *zone)
{
    gint64 timestamps[2];
    resolve_local_time(get_local_midnight(date), zone, timestamps);
    return (double)timestamps[0];
}

/* `seconds` is relative to 00:00. `offset` is the UTC offset suffix, possibly empty; free it with g_free. */
static bool parse_time_of_day(const char *time_of_day, int *seconds, char **offset)
{
    g_autoptr(GRegex) pattern = g_regex_new("^([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"
                                            "(Z|[+-](?:[01][0-9]|2[0-3]):[0-5][0-9]|)$",
                                            G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, time_of_day, 0, &match))
        return false;
    *seconds = 0;
    for (int part = 1; part <= 3; part++) {
        g_autofree char *digits = g_match_info_fetch(match, part);
        *seconds = 60 * *seconds + (int)g_ascii_strtoll(digits, NULL, 10);
    }
    *offset = g_match_info_fetch(match, 4);
    return true;
}

bool datetime_parse_local_time(const GDate *date, const char *time_of_day, GTimeZone *zone, double *timestamp,
                               struct error *error)
{
    int seconds;
    g_autofree char *offset = NULL;
    if (!parse_time_of_day(time_of_day, &seconds, &offset))
        return error_set(error, ERROR_PARAMS,
                         "\"%s\" is not a time of day; expected a format like 9:00 or 14:30", time_of_day);
    g_autoptr(GTimeZone) fixed = *offset ? g_time_zone_new_identifier(offset) : NULL;
    gint64 timestamps[2];
    int count = resolve_local_time(get_local_midnight(date) + seconds, fixed ? fixed : zone, timestamps);
    *timestamp = (double)timestamps[0];
    if (count == 1)
        return true;

    char day[16];
    g_date_strftime(day, sizeof day, "%F", date);
    if (count == 0)
        return error_set(error, ERROR_PARAMS, "%s on %s does not exist in %s: it is in a daylight saving gap",
                         time_of_day, day, g_time_zone_get_identifier(zone));
    g_autofree char *first = datetime_format_timestamp((double)timestamps[0], zone);
    g_autofree char *second = datetime_format_timestamp((double)timestamps[1], zone);
    size_t offset_start = strlen("2027-03-21T14:30:00");
    return error_set(error, ERROR_PARAMS,
                     "%s on %s happens twice in %s (daylight saving overlap); write %s%s or %s%s",
                     time_of_day, day, g_time_zone_get_identifier(zone), time_of_day, first + offset_start,
                     time_of_day, second + offset_start);
}
