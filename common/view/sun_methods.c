#include "common/view/sun_methods.h"

#include <math.h>

#include "common/base/datetime.h"
#include "common/view/sun.h"

#define PATH_STEP_SECONDS 600 /* seconds */

struct sun_params {
    struct datetime time;
    char date[32], zone[64];
    struct site site;
};

static const struct field_descriptor required_site_fields[] = {
    {DESCRIBE_FIELD(struct site, latitude, FIELD_NUMBER), .required = true, .min = -90, .max = 90,
     .unit = "°", .help = "North is positive."},
    {DESCRIBE_FIELD(struct site, longitude, FIELD_NUMBER), .required = true, .min = -180, .max = 180,
     .unit = "°", .help = "East is positive."},
    {DESCRIBE_FIELD(struct site, north, FIELD_NUMBER), .min = -360, .max = 360, .unit = "°",
     .help = "Has no effect here, since azimuths are from true north."},
    {0},
};

#define SITE_ROW                                                                                             \
    DESCRIBE_FIELD(struct sun_params, site, FIELD_GROUP), .required = true, .members = required_site_fields, \
                                                          .help = "The place on Earth."

const struct field_descriptor sun_position_params[] = {
    {DESCRIBE_FIELD(struct sun_params, time, FIELD_TIME), .required = true, .help = "The moment."},
    {SITE_ROW},
    {0},
};

const struct field_descriptor sun_day_params[] = {
    {DESCRIBE_FIELD(struct sun_params, date, FIELD_TEXT), .required = true,
     .help = "The local date, written like 2027-03-21."},
    {DESCRIBE_FIELD(struct sun_params, zone, FIELD_TEXT), .required = true,
     .help = "An IANA time zone, such as Europe/Amsterdam."},
    {SITE_ROW},
    {0},
};

static json_t *position_to_json(double timestamp, const struct site *site)
{
    struct sun_angles sun = sun_compute_position(timestamp, site);
    return json_pack("{sf sf}", "azimuth", sun.azimuth, "elevation", sun.elevation);
}

json_t *sun_query_position(json_t *params, struct error *error)
{
    struct sun_params input;
    if (!fields_parse_params(sun_position_params, &input, params, error))
        return NULL;
    return position_to_json(input.time.timestamp, &input.site);
}

static json_t *timestamp_to_json(double timestamp, GTimeZone *zone)
{
    if (isnan(timestamp))
        return json_null();
    g_autofree char *text = datetime_format_timestamp(timestamp, zone);
    return json_string(text);
}

json_t *sun_query_day(json_t *params, struct error *error)
{
    struct sun_params input;
    GDate date;
    if (!fields_parse_params(sun_day_params, &input, params, error) ||
        !datetime_parse_date(input.date, &date, error))
        return NULL;
    g_autoptr(GTimeZone) zone = datetime_find_zone(input.zone, error);
    if (!zone)
        return NULL;
    double start = datetime_get_day_start(&date, zone);
    g_date_add_days(&date, 1);
    double end = datetime_get_day_start(&date, zone);

    json_t *path = json_array();
    for (int i = 0; start + i * PATH_STEP_SECONDS <= end; i++) {
        json_t *point = position_to_json(start + i * PATH_STEP_SECONDS, &input.site);
        json_object_set_new(point, "time", timestamp_to_json(start + i * PATH_STEP_SECONDS, zone));
        json_array_append_new(path, point);
    }
    return json_pack(
        "{so so so so so}", "start", timestamp_to_json(start, zone), "end", timestamp_to_json(end, zone),
        "sunrise", timestamp_to_json(sun_find_horizon_crossing(start, end, &input.site, true), zone),
        "sunset", timestamp_to_json(sun_find_horizon_crossing(start, end, &input.site, false), zone), "path",
        path);
}
