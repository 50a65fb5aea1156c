#include "common/view/sun.h"

#include <erfa.h>
#include <erfam.h>
#include <glib.h>

#include "common/base/dvec3.h"

#define UNIX_EPOCH_JD 2440587.5
/* Terrestrial time minus UTC, in days. The sun moves along the ecliptic by 0.001 degrees in 90 s, so one
 * value serves every year. */
#define TT_MINUS_UTC (69.2 / ERFA_DAYSEC)
#define EARTH_RADIUS_AU (6378e3 / ERFA_DAU)
#define EARTH_PLANET 3
#define DISC_RADIUS 0.2665 /* degrees */

/* The sun's position at the start and end of a UTC day. Linear interpolation over that 1 degree arc is
 * accurate to 0.001 degrees, so a period needs one ephemeris evaluation per day. */
struct ephemeris_cache {
    double day; /* since 1970; NaN before the first use */
    double positions[2][3];
};

/* Geocentric position in astronomical units, in the celestial intermediate reference system of `day`. */
static void compute_apparent_position(double day, double position[3])
{
    double earth[2][3], sun[3], intermediate_from_celestial[3][3];
    eraPlan94(UNIX_EPOCH_JD, day + TT_MINUS_UTC, EARTH_PLANET, earth);
    /* Correct for aberration: displace the sun by the Earth's velocity times the light time. */
    double light_days = dvec3_length(earth[0]) / ERFA_DC;
    for (int axis = 0; axis < 3; axis++)
        sun[axis] = earth[1][axis] * light_days - earth[0][axis];
    eraC2i00b(UNIX_EPOCH_JD, day + TT_MINUS_UTC, intermediate_from_celestial);
    eraRxp(intermediate_from_celestial, sun, position);
}

static void update_ephemeris_cache(struct ephemeris_cache *cache, double day)
{
    if (day == cache->day)
        return;
    if (day == cache->day + 1)
        eraCp(cache->positions[1], cache->positions[0]);
    else
        compute_apparent_position(day, cache->positions[0]);
    compute_apparent_position(day + 1, cache->positions[1]);
    cache->day = day;
}

/* Sæmundsson's formula (Sky & Telescope 72, 1986) for 1010 hPa and 10 °C, in degrees. Well below the horizon,
 * where it has no meaning, it fades out so that the sun's path stays continuous. */
static double compute_refraction(double elevation)
{
    double clamped = fmax(elevation, -1);
    double arc_minutes = fmax(1.02 / tan(RADIANS(clamped + 10.3 / (clamped + 5.11))), 0);
    return arc_minutes / 60 * fmax(1 - (clamped - elevation) / 4, 0);
}

double sun_wrap_azimuth(double azimuth)
{
    double wrapped = azimuth - 360 * floor(azimuth / 360);
    return wrapped < 360 ? wrapped : 0;
}

static struct sun_angles compute_sun_angles(struct ephemeris_cache *cache, double timestamp,
                                            const struct site *site)
{
    double days = timestamp / ERFA_DAYSEC, motion[3], position[3];
    update_ephemeris_cache(cache, floor(days));
    /* Interpolate the geocentric position within the UTC day. */
    dvec3_add_scaled(cache->positions[1], cache->positions[0], -1, motion);
    dvec3_add_scaled(cache->positions[0], motion, days - cache->day, position);

    /* Convert equatorial coordinates to horizontal ones, by the Earth rotation angle and the site. */
    double right_ascension, declination, azimuth, elevation;
    eraC2s(position, &right_ascension, &declination);
    double hour_angle = eraEra00(UNIX_EPOCH_JD, days) + RADIANS(site->longitude) - right_ascension;
    eraHd2ae(hour_angle, declination, RADIANS(site->latitude), &azimuth, &elevation);
    elevation = TO_DEGREES(elevation - EARTH_RADIUS_AU * cos(elevation)); /* parallax */
    return (struct sun_angles){sun_wrap_azimuth(TO_DEGREES(azimuth)),
                               elevation + compute_refraction(elevation)};
}

static struct sun_angles rotate_to_model(struct sun_angles sun, const struct site *site)
{
    return (struct sun_angles){sun_wrap_azimuth(sun.azimuth + site->north), sun.elevation};
}

struct sun_angles sun_compute_position(double timestamp, const struct site *site)
{
    return compute_sun_angles(&(struct ephemeris_cache){.day = NAN}, timestamp, site);
}

struct sun_angles sun_compute_model_position(double timestamp, const struct site *site)
{
    return rotate_to_model(sun_compute_position(timestamp, site), site);
}

double sun_count_steps(double start, double end, double step_seconds)
{
    return fmax(ceil((end - start) / step_seconds - 1e-6), 1); /* the epsilon absorbs rounding error */
}

struct sun_step *sun_sample_period(const struct sun_period *period, const struct site *site, size_t *count,
                                   double **timestamps)
{
    size_t total = (size_t)sun_count_steps(period->start, period->end, period->step_seconds);
    struct sun_step *steps = g_new(struct sun_step, total);
    if (timestamps)
        *timestamps = g_new(double, total);
    struct ephemeris_cache cache = {.day = NAN};
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        double step_start = period->start + (double)i * period->step_seconds;
        double duration = fmin(period->step_seconds, period->end - step_start);
        struct sun_angles sun = compute_sun_angles(&cache, step_start + duration / 2, site);
        if (sun.elevation <= period->min_elevation)
            continue;
        if (timestamps)
            (*timestamps)[*count] = step_start + duration / 2;
        steps[(*count)++] = (struct sun_step){rotate_to_model(sun, site), duration / 3600};
    }
    return g_renew(struct sun_step, steps, *count);
}

void sun_get_direction(struct sun_angles angles, double direction[3])
{
    double azimuth = RADIANS(angles.azimuth), elevation = RADIANS(angles.elevation);
    direction[0] = sin(azimuth) * cos(elevation);
    direction[1] = sin(elevation);
    direction[2] = -cos(azimuth) * cos(elevation);
}

double sun_find_horizon_crossing(double start, double end, const struct site *site, bool rising)
{
    const double step = 60;
    struct ephemeris_cache cache = {.day = NAN};
    double before = compute_sun_angles(&cache, start, site).elevation + DISC_RADIUS;
    for (int i = 0; start + i * step < end; i++) {
        double after = compute_sun_angles(&cache, start + (i + 1) * step, site).elevation + DISC_RADIUS;
        if ((before > 0) != rising && (after > 0) == rising)
            return start + (i + before / (before - after)) * step;
        before = after;
    }
    return NAN;
}
