#include "common/view/light_directions.h"

#include <glib.h>

#include "common/base/datetime.h"
#include "common/base/dvec3.h"

#define SKY_VIEW_DIRECTION_COUNT 512
#define GOLDEN_ANGLE 137.50776405003785 /* degrees */
#define MAX_CHEAP_STEPS 1500
#define MAX_CHEAP_SECONDS (32.0 * SECONDS_PER_DAY) /* the ephemeris is evaluated once for each day */

struct light_directions *light_directions_create(const struct direction_key *key, struct sun_step *steps,
                                                 size_t step_count, const char *weather_hash)
{
    struct light_directions *directions = g_atomic_rc_box_new(struct light_directions);
    *directions = (struct light_directions){.key = *key, .steps = steps, .step_count = step_count};
    g_strlcpy(directions->weather_hash, weather_hash, sizeof directions->weather_hash);
    return directions;
}

struct light_directions *light_directions_ref(struct light_directions *directions)
{
    return directions ? g_atomic_rc_box_acquire(directions) : NULL;
}

static void free_steps(void *directions)
{
    g_free(((struct light_directions *)directions)->steps);
}

void light_directions_unref(struct light_directions *directions)
{
    if (directions)
        g_atomic_rc_box_release_full(directions, free_steps);
}

static bool is_same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

bool direction_key_is_equal(const struct direction_key *a, const struct direction_key *b)
{
    return a->output == b->output && is_same_number(a->period.start, b->period.start) &&
           is_same_number(a->period.end, b->period.end) && a->period.step_seconds == b->period.step_seconds &&
           a->period.min_elevation == b->period.min_elevation &&
           is_same_number(a->site.latitude, b->site.latitude) &&
           is_same_number(a->site.longitude, b->site.longitude) && a->site.north == b->site.north &&
           strcmp(a->weather, b->weather) == 0;
}

bool direction_key_is_expensive(const struct direction_key *key)
{
    const struct sun_period *period = &key->period;
    return key->output == OUTPUT_IRRADIATION ||
           (key->output == OUTPUT_SUN_HOURS &&
            (period->end - period->start > MAX_CHEAP_SECONDS ||
             sun_count_steps(period->start, period->end, period->step_seconds) > MAX_CHEAP_STEPS));
}

struct sun_step *direction_key_compute_steps(const struct direction_key *key, size_t *count)
{
    if (key->output == OUTPUT_SUN_HOURS)
        return sun_sample_period(&key->period, &key->site, count, NULL);
    /* The weight is the solid angle over pi, so that a horizontal surface under an open sky sums to 1. */
    *count = SKY_VIEW_DIRECTION_COUNT;
    struct sun_step *steps = g_new(struct sun_step, *count);
    for (size_t i = 0; i < *count; i++)
        steps[i] = (struct sun_step){sky_get_lattice_direction(i, *count), 2.0 / SKY_VIEW_DIRECTION_COUNT};
    return steps;
}

struct sun_angles sky_get_lattice_direction(size_t index, size_t count)
{
    return (struct sun_angles){sun_wrap_azimuth(GOLDEN_ANGLE * (double)index),
                               TO_DEGREES(asin(((double)index + 0.5) / (double)count))};
}
