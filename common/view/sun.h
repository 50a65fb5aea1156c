/* Solar position. Timestamps are seconds since 1970 UTC. Thread-safe. */
#pragma once

#include "common/view/render_params.h"
#include "common/view/scene_metadata.h"

/* The center of the disc, with standard atmospheric refraction. The azimuth is from true north. */
struct sun_angles sun_compute_position(double timestamp, const struct site *site);
/* Like sun_compute_position(), with the azimuth rotated into model space by site->north. */
struct sun_angles sun_compute_model_position(double timestamp, const struct site *site);

/* Wraps `azimuth` to [0, 360) degrees. */
double sun_wrap_azimuth(double azimuth);

/* The number of steps from `start` to `end`, including those at night. */
double sun_count_steps(double start, double end, double step_seconds);

struct sun_period {
    double start, end, step_seconds;
    double min_elevation; /* degrees; a sun at or below it does not count */
};

/* Divides the period into steps (the last may be shorter) and returns the model-space sun at the midpoint of
 * each step that counts. `timestamps`, unless NULL, receives those midpoints. Free both arrays with g_free.
 */
struct sun_step *sun_sample_period(const struct sun_period *period, const struct site *site, size_t *count,
                                   double **timestamps);

/* The unit vector towards `angles`, in world axes. */
void sun_get_direction(struct sun_angles angles, double direction[3]);

/* The first timestamp from `start` to `end` at which the sun's upper limb rises (`rising`) or sets, or
 * NaN. */
double sun_find_horizon_crossing(double start, double end, const struct site *site, bool rising);
