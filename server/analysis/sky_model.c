#include "server/analysis/sky_model.h"

#include <time.h>

#include "common/base/datetime.h"
#include "common/base/dvec3.h"
#include "common/view/site_distance.h"

#define SKY_DIRECTION_COUNT 4096
#define HORIZON_DIRECTION_COUNT 192
#define HORIZON_ELEVATION 1.0 /* degrees */
#define HEAT_MAP_CELL_DEGREES 5.0
#define SUNSHINE_THRESHOLD 120 /* W/m² of direct normal irradiance, the WMO's definition of sunshine */
#define SUNSHINE_STEPS_PER_HOUR 4
#define SOLAR_CONSTANT 1367.0 /* W/m² */
#define SECONDS_PER_DEGREE 240
#define MAX_WEATHER_DISTANCE_KM 250
/* Days of the year, from 0. */
#define MARCH_21 79
#define SEPTEMBER_21 263

GArray *sky_model_sample_overcast_sky(void)
{
    GArray *directions = directions_create_array();
    double solid_angle = 2 * M_PI / SKY_DIRECTION_COUNT;
    for (size_t i = 0; i < SKY_DIRECTION_COUNT; i++) {
        struct sun_angles angles = sky_get_lattice_direction(i, SKY_DIRECTION_COUNT);
        /* The CIE standard overcast sky, whose horizontal illuminance is 7 pi / 9 for a zenith luminance
         * of 1. */
        double luminance = (1 + 2 * sin(RADIANS(angles.elevation))) / 3;
        directions_append(directions, angles, solid_angle / M_PI,
                          100 * luminance * solid_angle / (7 * M_PI / 9));
    }
    return directions;
}

/* The sun at each step of the weather's hours. */
struct weather_steps {
    struct sun_step *steps;
    double *timestamps;
    size_t count;
    double time_offset; /* from the weather's labels to UTC, at the site */
};

/* At another longitude the weather is shifted to the same solar time. NaN selects the whole year. */
static struct weather_steps sample_weather(const struct weather *weather, struct site site, double start,
                                           double end, double step_seconds)
{
    if (isnan(site.latitude) || isnan(site.longitude))
        site = (struct site){weather->latitude, weather->longitude, site.north};
    struct weather_steps result = {
        .time_offset =
            weather->time_offset + SECONDS_PER_DEGREE * remainder(weather->longitude - site.longitude, 360)};
    struct sun_period period = {WEATHER_YEAR_START, WEATHER_YEAR_START + 3600.0 * WEATHER_HOUR_COUNT,
                                step_seconds, -INFINITY};
    if (!isnan(start)) {
        period.start = 3600 * floor((start - result.time_offset) / 3600);
        period.end = 3600 * ceil((end - result.time_offset) / 3600);
    }
    period.start += result.time_offset;
    period.end += result.time_offset;
    result.steps = sun_sample_period(&period, &site, &result.count, &result.timestamps);
    return result;
}

static int get_weather_hour(const struct weather_steps *steps, size_t index)
{
    time_t label = (time_t)floor(steps->timestamps[index] - steps->time_offset);
    struct tm date;
    gmtime_r(&label, &date);
    bool follows_leap_day = g_date_is_leap_year((GDateYear)(1900 + date.tm_year)) && date.tm_yday >= 59;
    return 24 * (date.tm_yday - follows_leap_day) + date.tm_hour;
}

struct perez_fractions {
    double circumsolar, horizon; /* F1 and F2 */
};

/* Perez, Ineichen, Seals, Michalsky and Stewart 1990, Solar Energy 44(5), with its all-sites coefficients. */
static struct perez_fractions compute_perez_fractions(double direct, double diffuse, double elevation,
                                                      int day)
{
    static const struct {
        double max_clearness, circumsolar[3], horizon[3];
    } bins[] = {
        {1.065, {-0.008, 0.588, -0.062}, {-0.060, 0.072, -0.022}},
        {1.230, {0.130, 0.683, -0.151}, {-0.019, 0.066, -0.029}},
        {1.500, {0.330, 0.487, -0.221}, {0.055, -0.064, -0.026}},
        {1.950, {0.568, 0.187, -0.295}, {0.109, -0.152, -0.014}},
        {2.800, {0.873, -0.392, -0.362}, {0.226, -0.462, 0.001}},
        {4.500, {1.132, -1.237, -0.412}, {0.288, -0.823, 0.056}},
        {6.200, {1.060, -1.600, -0.359}, {0.264, -1.127, 0.131}},
        {INFINITY, {0.678, -0.327, -0.250}, {0.156, -1.377, 0.251}},
    };
    if (elevation <= 0 || diffuse <= 0)
        return (struct perez_fractions){0, 0};
    double zenith = RADIANS(90 - elevation), zenith_term = 1.041 * zenith * zenith * zenith;
    double clearness = ((diffuse + direct) / diffuse + zenith_term) / (1 + zenith_term);
    double air_mass =
        1 / (cos(zenith) + 0.50572 * pow(elevation + 6.07995, -1.6364)); /* Kasten and Young 1989 */
    double extraterrestrial = SOLAR_CONSTANT * (1 + 0.033 * cos(2 * M_PI * day / 365));
    double terms[3] = {1, diffuse * air_mass / extraterrestrial, zenith};
    size_t bin = 0;
    while (clearness >= bins[bin].max_clearness && bin + 1 < G_N_ELEMENTS(bins))
        bin++;
    return (struct perez_fractions){fmax(dvec3_dot(bins[bin].circumsolar, terms), 0),
                                    dvec3_dot(bins[bin].horizon, terms)};
}

/* `isotropic` is the irradiation of a horizontal plane by the dome, and `horizon` that of a vertical plane by
 * the horizon band. */
static void append_diffuse_sky(GArray *directions, double isotropic, double horizon)
{
    for (size_t i = 0; i < SKY_DIRECTION_COUNT; i++)
        directions_append(directions, sky_get_lattice_direction(i, SKY_DIRECTION_COUNT), 0,
                          isotropic * 2 / SKY_DIRECTION_COUNT);
    for (int i = 0; i < HORIZON_DIRECTION_COUNT; i++)
        directions_append(directions,
                          (struct sun_angles){360 * (i + 0.5) / HORIZON_DIRECTION_COUNT, HORIZON_ELEVATION},
                          0, horizon * M_PI / HORIZON_DIRECTION_COUNT);
}

static bool check_irradiation_period(const struct sun_period *period, struct error *error)
{
    if (isnan(period->start) != isnan(period->end))
        return error_set(error, ERROR_PARAMS,
                         "irradiation needs both period.start and period.end, or neither for a whole year");
    return !(period->end - period->start > MAX_IRRADIATION_DAYS * SECONDS_PER_DAY) ||
           error_set(error, ERROR_PARAMS, "the period of irradiation has %.0f days, and the limit is %d",
                     (period->end - period->start) / SECONDS_PER_DAY, MAX_IRRADIATION_DAYS);
}

GArray *sky_model_sample_irradiation(const struct weather *weather, const struct direction_key *key,
                                     struct error *error)
{
    const struct sun_period *period = &key->period;
    if (!check_irradiation_period(period, error))
        return NULL;
    struct weather_steps steps = sample_weather(weather, key->site, period->start, period->end, 3600);
    GArray *directions = directions_create_array();
    double isotropic = 0, horizon = 0;
    for (size_t i = 0; i < steps.count; i++) {
        int hour = get_weather_hour(&steps, i);
        struct sun_angles sun = steps.steps[i].sun;
        struct perez_fractions fractions =
            compute_perez_fractions(weather->direct[hour], weather->diffuse[hour], sun.elevation, hour / 24);
        /* The part of the hour inside the period converts W/m² to kWh/m². fmin and fmax ignore a NaN limit.
         */
        double middle = steps.timestamps[i];
        double scale = (fmin(middle + 1800, period->end) - fmax(middle - 1800, period->start)) / 3600 / 1000;
        double direct = scale * weather->direct[hour], diffuse = scale * weather->diffuse[hour];
        isotropic += diffuse * (1 - fractions.circumsolar);
        horizon += diffuse * fractions.horizon;
        double circumsolar = diffuse * fractions.circumsolar / sin(RADIANS(fmax(sun.elevation, 5)));
        /* In the hour of sunrise or sunset the sun can shine although it is below the horizon at its middle.
         */
        if (sun.elevation > -7.5)
            sun.elevation = fmax(sun.elevation, 0.25);
        if (sun.elevation > period->min_elevation && direct + circumsolar > 0)
            directions_append(directions, sun, direct, circumsolar);
    }
    append_diffuse_sky(directions, isotropic, horizon);
    g_free(steps.steps);
    g_free(steps.timestamps);
    return directions;
}

GArray *sky_model_sample_probable_sunlight(const struct weather *weather, const struct direction_key *key,
                                           struct error *error)
{
    struct weather_steps steps =
        sample_weather(weather, key->site, NAN, NAN, 3600.0 / SUNSHINE_STEPS_PER_HOUR);
    bool is_southern = (isnan(key->site.latitude) ? weather->latitude : key->site.latitude) < 0;
    GArray *directions = directions_create_array();
    double sunny_step_count = 0; /* includes a low sun, or excluding it would raise the percentage */
    for (size_t i = 0; i < steps.count; i++) {
        int hour = get_weather_hour(&steps, i), day = hour / 24;
        bool is_winter =
            is_southern ? day >= MARCH_21 && day <= SEPTEMBER_21 : day <= MARCH_21 || day >= SEPTEMBER_21;
        if (steps.steps[i].sun.elevation <= 0 || weather->direct[hour] < SUNSHINE_THRESHOLD)
            continue;
        sunny_step_count++;
        if (steps.steps[i].sun.elevation > key->period.min_elevation)
            directions_append(directions, steps.steps[i].sun, 1, is_winter);
    }
    for (guint i = 0; i < directions->len; i++)
        for (int channel = 0; channel < CHANNEL_COUNT; channel++)
            g_array_index(directions, struct weighted_direction, i).weights[channel] *=
                100 / sunny_step_count;
    g_free(steps.steps);
    g_free(steps.timestamps);
    if (sunny_step_count == 0) {
        error_set(error, ERROR_PARAMS,
                  "probable sunlight hours need sunshine, and no hour of the weather has a direct radiation "
                  "of %d W/m²",
                  SUNSHINE_THRESHOLD);
        g_clear_pointer(&directions, g_array_unref);
    }
    return directions;
}

struct light_directions *sky_model_create_light_directions(const struct direction_key *key,
                                                           const char *data_directory, struct error *error)
{
    if (key->output != OUTPUT_IRRADIATION) {
        size_t count;
        struct sun_step *steps = direction_key_compute_steps(key, &count);
        return light_directions_create(key, steps, count, "");
    }
    g_autofree struct weather *weather = weather_load(data_directory, key->weather, error);
    g_autoptr(GArray) directions = weather ? sky_model_sample_irradiation(weather, key, error) : NULL;
    if (!directions)
        return NULL;
    directions_merge(directions, HEAT_MAP_CELL_DEGREES);
    struct sun_step *steps = g_new(struct sun_step, directions->len);
    for (guint i = 0; i < directions->len; i++) {
        const struct weighted_direction *direction = &g_array_index(directions, struct weighted_direction, i);
        const double *vector = direction->vector;
        steps[i] = (struct sun_step){{sun_wrap_azimuth(TO_DEGREES(atan2(vector[0], -vector[2]))),
                                      TO_DEGREES(asin(fmin(vector[1], 1)))},
                                     direction->weights[0] + direction->weights[1]};
    }
    return light_directions_create(key, steps, directions->len, weather->hash);
}

json_t *sky_model_list_weather_warnings(const struct weather *weather, const struct site *site)
{
    json_t *warnings = json_pack("[s*]", *weather->timing_note ? weather->timing_note : NULL);
    double distance_km =
        site_compute_distance(&(struct site){weather->latitude, weather->longitude, 0}, site) / 1000;
    if (isnan(distance_km))
        json_array_append_new(warnings,
                              json_sprintf("the scene has no site, so that of the weather file is used: "
                                           "latitude %g, longitude %g",
                                           weather->latitude, weather->longitude));
    else if (distance_km > MAX_WEATHER_DISTANCE_KM)
        json_array_append_new(warnings,
                              json_sprintf("the weather file is for latitude %g, longitude %g, which is "
                                           "%.0f km from the site",
                                           weather->latitude, weather->longitude, distance_km));
    return warnings;
}
