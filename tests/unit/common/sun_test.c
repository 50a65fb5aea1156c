#include "tests/support/unit.h"

#include <math.h>

#include "common/base/datetime.h"
#include "common/base/dvec3.h"
#include "common/view/sun.h"
#include "common/view/sun_methods.h"
#include "tests/support/view_fixture.h"

static struct error error;

static double compute_angular_distance(struct sun_angles a, struct sun_angles b)
{
    double cosine =
        sin(RADIANS(a.elevation)) * sin(RADIANS(b.elevation)) +
        cos(RADIANS(a.elevation)) * cos(RADIANS(b.elevation)) * cos(RADIANS(a.azimuth - b.azimuth));
    return TO_DEGREES(acos(fmin(cosine, 1)));
}

static void test_sun_position_matches_pyephem(void **state)
{
    (void)state;
    g_autofree char *table = NULL;
    int status, case_count = 0;
    assert_true(g_spawn_command_line_sync("/usr/bin/python3 tests/support/ephemeris.py", &table, NULL,
                                          &status, NULL));
    assert_int_equal(status, 0);
    double max_error = 0;
    for (char *cursor = table; *cursor; cursor++) {
        double row[5];
        for (int column = 0; column < 5; column++)
            row[column] = g_ascii_strtod(cursor, &cursor);
        if (row[4] < 5)
            continue;
        struct sun_angles actual = sun_compute_position(row[0], &(struct site){row[1], row[2], 0});
        max_error = fmax(max_error, compute_angular_distance(actual, (struct sun_angles){row[3], row[4]}));
        case_count++;
    }
    print_message("at most %.4f degrees apart in %d cases\n", max_error, case_count);
    assert_true(case_count > 8000 && max_error < 0.01);
}

static void test_period_samples_step_midpoints(void **state)
{
    (void)state;
    struct site svalbard = {78, 15, 300};
    double start;
    assert_true(datetime_parse_timestamp("2027-06-20T21:00:00Z", &start));
    size_t count;
    g_autofree struct sun_step *steps =
        sun_sample_period(&(struct sun_period){start, start + 50.5 * 3600, 3600, 0}, &svalbard, &count, NULL);
    assert_int_equal(count, 51);
    for (int i = 0; i < 51; i++) {
        double hours = i < 50 ? 1 : 0.5;
        struct sun_angles sun = sun_compute_position(start + (i + hours / 2) * 3600, &svalbard);
        assert_true(steps[i].hours == hours && steps[i].sun.elevation == sun.elevation);
        assert_near(steps[i].sun.azimuth, fmod(sun.azimuth + 300, 360), 1e-4);
    }
    g_free(sun_sample_period(&(struct sun_period){start, start + 86400, 600, 0}, &(struct site){-78, 15, 0},
                             &count, NULL));
    assert_int_equal(count, 0);
}

/* Asserts that the formatted RFC 3339 time, or else the error message, contains `expected`. */
static void assert_local_time(const char *zone_name, const char *day, const char *time_of_day,
                              const char *expected)
{
    GDate date;
    double timestamp;
    g_autoptr(GTimeZone) zone = datetime_find_zone(zone_name, &error);
    bool parsed = zone && datetime_parse_date(day, &date, &error) &&
                  datetime_parse_local_time(&date, time_of_day, zone, &timestamp, &error);
    g_autofree char *text = parsed ? datetime_format_timestamp(timestamp, zone) : g_strdup(error.message);
    if (!strstr(text, expected))
        fail_msg("%s %s in %s: %s", day, time_of_day, zone_name, text);
}

static void test_local_time_follows_daylight_saving(void **state)
{
    (void)state;
    assert_local_time("Europe/Amsterdam", "2027-03-21", "9:00", "2027-03-21T09:00:00+01:00");
    assert_local_time("Europe/Amsterdam", "2027-03-28", "3:00", "2027-03-28T03:00:00+02:00");
    assert_local_time("Europe/Amsterdam", "2090-06-21", "12:00:30", "2090-06-21T12:00:30+02:00");
    assert_local_time("Australia/Sydney", "2027-12-21", "15:00", "2027-12-21T15:00:00+11:00");
    assert_local_time("Australia/Sydney", "2090-06-21", "15:00", "2090-06-21T15:00:00+10:00");
    assert_local_time("America/St_Johns", "1960-01-01", "0:00", "1960-01-01T00:00:00-03:30");
    /* A negative daylight saving offset, beyond the transitions that the zone's file lists. */
    assert_local_time("Europe/Dublin", "2038-01-15", "12:00", "2038-01-15T12:00:00+00:00");
    assert_local_time("Europe/Dublin", "2045-01-15", "12:00", "2045-01-15T12:00:00+00:00");
    assert_local_time("Europe/Dublin", "2045-03-26", "0:30", "2045-03-26T00:30:00+00:00");
    assert_local_time("Europe/Dublin", "2045-03-26", "1:30", "does not exist");
    assert_local_time("Europe/Dublin", "2045-03-26", "2:00", "2045-03-26T02:00:00+01:00");
    assert_local_time("Europe/Dublin", "2045-10-29", "1:30", "write 1:30+01:00 or 1:30+00:00");
    assert_local_time("UTC", "1969-12-31", "23:59", "1969-12-31T23:59:00+00:00");

    assert_local_time("Europe/Amsterdam", "2027-03-28", "2:30",
                      "2:30 on 2027-03-28 does not exist in Europe/Amsterdam");
    assert_local_time("Australia/Lord_Howe", "2027-10-03", "2:15", "does not exist");
    assert_local_time("Pacific/Apia", "2011-12-30", "12:00", "does not exist");
    assert_local_time("Europe/Amsterdam", "2027-10-31", "2:30", "write 2:30+02:00 or 2:30+01:00");
    assert_local_time("Australia/Sydney", "2027-04-04", "2:00", "happens twice");
    assert_local_time("Europe/Amsterdam", "2027-10-31", "2:30+01:00", "2027-10-31T02:30:00+01:00");

    assert_local_time("UTC", "2027-02-29", "9:00", "is not a date");
    assert_local_time("UTC", "21-03-2027", "9:00", "is not a date");
    assert_local_time("UTC", "2027-03-21", "24:00", "is not a time of day");
    static const char *const bad_zones[] = {"",      "Europe",         "Mars/Olympus",
                                            "UTC+1", "/etc/localtime", "Europe/../UTC"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad_zones); i++)
        assert_local_time(bad_zones[i], "2027-03-21", "9:00", "unknown time zone");
}

static json_t *query_day(const char *text)
{
    json_t *params = parse_quoted_json(text), *day = sun_query_day(params, &error);
    json_decref(params);
    return day;
}

static void assert_time(json_t *day, const char *name, const char *expected, double tolerance_seconds)
{
    const char *time = json_string_value(json_object_get(day, name));
    double actual_timestamp, expected_timestamp;
    if (!datetime_parse_timestamp(time, &actual_timestamp) ||
        !datetime_parse_timestamp(expected, &expected_timestamp) ||
        fabs(actual_timestamp - expected_timestamp) > tolerance_seconds)
        fail_msg("%s is %s", name, time);
}

static void test_day_spans_local_midnights(void **state)
{
    (void)state;
    /* Santiago's clocks skip from 24:00 to 01:00. Sunrise and sunset are PyEphem's. */
    json_t *day = query_day("{'date': '2027-09-05', 'zone': 'America/Santiago', "
                            "'site': {'latitude': -33.45, 'longitude': -70.67}}");
    assert_time(day, "start", "2027-09-05T01:00:00-03:00", 0);
    assert_time(day, "end", "2027-09-06T00:00:00-03:00", 0);
    assert_time(day, "sunrise", "2027-09-05T10:55:17Z", 20);
    assert_time(day, "sunset", "2027-09-05T22:27:59Z", 20);
    assert_int_equal(json_array_size(json_object_get(day, "path")), 23 * 6 + 1);
    json_decref(day);

    day = query_day("{'date': '2027-06-21', 'zone': 'UTC', 'site': {'latitude': 90, 'longitude': 0}}");
    assert_true(json_is_null(json_object_get(day, "sunrise")) &&
                json_is_null(json_object_get(day, "sunset")));
    json_decref(day);

    assert_null(query_day("{'date': '2027-06-21', 'zone': 'UTC', 'site': {'latitude': 9}}"));
    assert_string_equal(error.message, "site.longitude is missing; it must be a number from -180 to 180");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sun_position_matches_pyephem),
        cmocka_unit_test(test_period_samples_step_midpoints),
        cmocka_unit_test(test_local_time_follows_daylight_saving),
        cmocka_unit_test(test_day_spans_local_midnights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
