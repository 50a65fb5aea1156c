/* Parses the EPW format: eight header lines, then one record for each interval of a year, labeled by the hour
 * at which it ends in the header's standard time. */
#include "common/base/datetime.h"
#include "common/base/dvec3.h"
#include "common/view/sun.h"
#include "server/analysis/gis/csv_table.h"
#include "server/analysis/weather.h"

enum epw_column {
    MONTH = 1,
    DAY = 2,
    HOUR = 3,
    GLOBAL = 13,
    DIRECT = 14,
    DIFFUSE = 15,
    MIN_COLUMN_COUNT = 16
};

#define MAX_IRRADIANCE 1500 /* W/m²; the format's missing value is 9999 */
#define TIME_OFFSET_COMMENT "irradiance time offset (h):"
/* Another reading of the time stamps is used only if it divides the closure error by this, and reduces it by
 * MIN_CLOSURE_GAIN W/m². */
#define MIN_CLOSURE_RATIO 3
#define MIN_CLOSURE_GAIN 5
#define MIN_COMPONENT_FRACTION 0.8 /* direct normal plus diffuse radiation is never less than the global */

static const int DAYS_BEFORE_MONTH[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

struct epw_parser {
    struct weather *weather;
    double zone_hours, comment_offset_hours; /* the latter is NaN unless a comment states it */
    int records_per_hour;
    float global[WEATHER_HOUR_COUNT]; /* NaN if missing */
    int record_counts[WEATHER_HOUR_COUNT];
};

static bool read_number(const struct csv_row *row, size_t column, const char *name, double min, double max,
                        double *value, struct error *error)
{
    const char *text = csv_row_get_field(row, (int)column);
    if (csv_parse_number(text, value) && *value >= min && *value <= max)
        return true;
    return error_set(error, ERROR_PARAMS,
                     "line %zu: %s (field %zu) must be a number from %g to %g, not \"%.40s\"", row->line,
                     name, column + 1, min, max, text);
}

static bool read_location(struct epw_parser *parser, const struct csv_row *row, struct error *error)
{
    g_autofree char *city = g_utf8_substring(
        csv_row_get_field(row, 1), 0, MIN(g_utf8_strlen(csv_row_get_field(row, 1), -1), NAME_SIZE / 4 - 1));
    g_strlcpy(parser->weather->location, city, sizeof parser->weather->location);
    return read_number(row, 6, "the latitude", -90, 90, &parser->weather->latitude, error) &&
           read_number(row, 7, "the longitude", -180, 180, &parser->weather->longitude, error) &&
           read_number(row, 8, "the time zone", -12, 14, &parser->zone_hours, error);
}

static bool read_header_row(struct epw_parser *parser, const struct csv_row *row, struct error *error)
{
    const char *keyword = csv_row_get_field(row, 0);
    if (g_ascii_strcasecmp(keyword, "LOCATION") == 0)
        return read_location(parser, row, error);
    if (g_ascii_strcasecmp(keyword, "DATA PERIODS") == 0) {
        double count;
        if (!read_number(row, 2, "the number of records in an hour", 1, 60, &count, error))
            return false;
        parser->records_per_hour = (int)count;
    }
    g_autofree char *comment = g_ascii_strdown(csv_row_get_field(row, 1), -1);
    const char *match = strstr(comment, TIME_OFFSET_COMMENT);
    double hours;
    if (match && csv_parse_number(match + strlen(TIME_OFFSET_COMMENT), &hours) && fabs(hours) <= 24)
        parser->comment_offset_hours = hours;
    return true;
}

static bool read_record(struct epw_parser *parser, const struct csv_row *row, struct error *error)
{
    if (row->field_count < MIN_COLUMN_COUNT)
        return error_set(error, ERROR_PARAMS, "line %zu: the record has %zu fields, and needs at least %d",
                         row->line, row->field_count, MIN_COLUMN_COUNT);
    double month, day, hour, direct, diffuse, global;
    if (!read_number(row, MONTH, "the month", 1, 12, &month, error))
        return false;
    int first_day = DAYS_BEFORE_MONTH[(int)month - 1], day_count = DAYS_BEFORE_MONTH[(int)month] - first_day;
    if (!read_number(row, DAY, "the day", 1, day_count + ((int)month == 2), &day, error) ||
        !read_number(row, HOUR, "the hour", 1, 24, &hour, error) ||
        !read_number(row, DIRECT, "the direct normal radiation", -10, MAX_IRRADIANCE, &direct, error) ||
        !read_number(row, DIFFUSE, "the diffuse horizontal radiation", -10, MAX_IRRADIANCE, &diffuse, error))
        return false;
    if ((int)day > day_count)
        return true; /* 29 February */
    int index = 24 * (first_day + (int)day - 1) + (int)hour - 1;
    if (++parser->record_counts[index] > parser->records_per_hour)
        return error_set(error, ERROR_PARAMS,
                         "line %zu: month %g, day %g, hour %g appears more than %d time%s", row->line, month,
                         day, hour, parser->records_per_hour, parser->records_per_hour > 1 ? "s" : "");
    if (!csv_parse_number(csv_row_get_field(row, GLOBAL), &global) || fabs(global) > MAX_IRRADIANCE)
        global = NAN;
    parser->weather->direct[index] += (float)(fmax(direct, 0) / parser->records_per_hour);
    parser->weather->diffuse[index] += (float)(fmax(diffuse, 0) / parser->records_per_hour);
    parser->global[index] += (float)(global / parser->records_per_hour);
    return true;
}

static bool check_whole_year(const struct epw_parser *parser, size_t last_line, struct error *error)
{
    for (int index = 0, month = 0; index < WEATHER_HOUR_COUNT; index++) {
        month += index / 24 == DAYS_BEFORE_MONTH[month + 1];
        if (parser->record_counts[index] < parser->records_per_hour)
            return error_set(
                error, ERROR_PARAMS,
                "the file ends at line %zu with no record for month %d, day %d, hour %d; it must "
                "cover a whole year",
                last_line, month + 1, index / 24 - DAYS_BEFORE_MONTH[month] + 1, index % 24 + 1);
    }
    return true;
}

/* Some converters write only the global radiation, and 0 for its parts. */
static bool check_has_components(const struct epw_parser *parser, struct error *error)
{
    double global_sum = 0, component_sum = 0;
    for (int index = 0; index < WEATHER_HOUR_COUNT; index++) {
        global_sum += fmax(parser->global[index], 0);
        component_sum += parser->weather->direct[index] + parser->weather->diffuse[index];
    }
    return component_sum > MIN_COMPONENT_FRACTION * global_sum ||
           error_set(error, ERROR_PARAMS,
                     "the direct and diffuse radiation (fields %d and %d) sum to %.0f kWh/m², and the global "
                     "radiation to %.0f; the global radiation alone is not enough",
                     DIRECT + 1, DIFFUSE + 1, component_sum / 1000, global_sum / 1000);
}

/* The RMS of global - (direct * cos(zenith) + diffuse) in W/m², on every fifth day. It is small only if the
 * sun is computed for the right times. */
static double compute_closure_error(const struct epw_parser *parser, double time_offset)
{
    const struct weather *weather = parser->weather;
    struct site site = {weather->latitude, weather->longitude, 0};
    double sum = 0, sample_count = 0;
    for (int first = 0; first < WEATHER_HOUR_COUNT; first += 5 * 24) {
        double start = WEATHER_YEAR_START + 3600.0 * first + time_offset;
        size_t count;
        g_autofree struct sun_step *steps = sun_sample_period(
            &(struct sun_period){start, start + SECONDS_PER_DAY, 3600, -INFINITY}, &site, &count, NULL);
        for (size_t i = 0; i < count; i++) {
            double residual = parser->global[first + i] - weather->diffuse[first + i] -
                              weather->direct[first + i] * fmax(sin(RADIANS(steps[i].sun.elevation)), 0);
            if (parser->global[first + i] > 0) {
                sum += residual * residual;
                sample_count++;
            }
        }
    }
    return sqrt(sum / fmax(sample_count, 1));
}

/* Some producers label the records in UTC, or give instantaneous values, whatever the header says. */
static void choose_time_offset(const struct epw_parser *parser)
{
    struct weather *weather = parser->weather;
    double standard_offset = -3600 * parser->zone_hours;
    double standard_error = compute_closure_error(parser, standard_offset);
    double best_offset = standard_offset, best_error = standard_error;
    for (int half_hours = -28; half_hours <= 28; half_hours++) {
        /* A comment gives the time of the sample relative to the label, which is the end of the hour. */
        double offset = 1800.0 * half_hours;
        if (!isnan(parser->comment_offset_hours))
            offset += 3600 * remainder(parser->comment_offset_hours, 0.5);
        double closure_error = compute_closure_error(parser, offset);
        best_offset = closure_error < best_error ? offset : best_offset;
        best_error = fmin(best_error, closure_error);
    }
    weather->time_offset = standard_offset;
    if (MIN_CLOSURE_RATIO * best_error > standard_error || standard_error - best_error < MIN_CLOSURE_GAIN)
        return;
    weather->time_offset = best_offset;
    g_snprintf(
        weather->timing_note, sizeof weather->timing_note,
        "the weather file's times are read %.0f minutes %s than its header says: its global, direct and "
        "diffuse radiation then agree within %.1f W/m² (RMS) instead of %.1f",
        fabs(best_offset - standard_offset) / 60, best_offset > standard_offset ? "later" : "earlier",
        best_error, standard_error);
}

static bool is_location_row(const struct csv_row *row)
{
    return g_ascii_strcasecmp(csv_row_get_field(row, 0), "LOCATION") == 0 && row->field_count >= 9;
}

static bool read_row(void *context, const struct csv_row *row, struct error *error)
{
    struct epw_parser *parser = context;
    return g_ascii_isdigit(*csv_row_get_field(row, 0)) ? read_record(parser, row, error)
                                                       : read_header_row(parser, row, error);
}

struct weather *weather_parse_epw(const char *text, size_t size, struct error *error)
{
    /* Only the location's name can be other than ASCII, and the format names no encoding. */
    g_autofree char *valid_text = g_utf8_make_valid(text, (gssize)size);
    g_autofree struct weather *weather = g_new0(struct weather, 1);
    g_autofree struct epw_parser *parser = g_new0(struct epw_parser, 1);
    parser->weather = weather;
    parser->comment_offset_hours = NAN;
    parser->records_per_hour = 1;
    struct csv_reader reader = {.is_header = is_location_row,
                                .header_description = "an EPW file's LOCATION line, with 10 fields",
                                .read_row = read_row,
                                .context = parser};
    if (!csv_read_table(&reader, valid_text, error) || !check_whole_year(parser, reader.last_line, error) ||
        !check_has_components(parser, error))
        return NULL;
    choose_time_offset(parser);
    return g_steal_pointer(&weather);
}
