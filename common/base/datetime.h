/* Parsing and formatting of timestamps (seconds since 1970 UTC) for the years 1800 to 2200. Errors are
 * ERROR_PARAMS. Use time zones from one thread only, because TSan cannot see GLib's locks. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

#define SECONDS_PER_DAY 86400

/* Parses RFC 3339. The UTC offset is required. */
bool datetime_parse_timestamp(const char *text, double *timestamp);
/* The local time, rounded to seconds. Use it instead of g_date_time_to_timezone, which is wrong for
 * Europe/Dublin after 2037. */
GDateTime *datetime_convert_to_zone(double timestamp, GTimeZone *zone);
/* Formats RFC 3339, rounded to seconds, with the UTC offset of `zone` at `timestamp`. Free it with g_free. */
char *datetime_format_timestamp(double timestamp, GTimeZone *zone);

/* An IANA name such as "Europe/Amsterdam". Free the zone with g_time_zone_unref. */
GTimeZone *datetime_find_zone(const char *name, struct error *error);

/* Parses an ISO 8601 date such as "2027-03-21". */
bool datetime_parse_date(const char *text, GDate *date, struct error *error);
/* The first timestamp of `date` in `zone`. It is not 00:00 if a daylight saving transition skips midnight. */
double datetime_get_day_start(const GDate *date, GTimeZone *zone);
/* Parses a local time such as "9:00" or "14:30:15". Rejects a time that is nonexistent or ambiguous in
 * `zone`, unless it has an explicit UTC offset ("02:30+01:00"). */
bool datetime_parse_local_time(const GDate *date, const char *time_of_day, GTimeZone *zone, double *timestamp,
                               struct error *error);
