#include "server/stream/adaptive_quality.h"

#include <glib.h>
#include <math.h>

#define MIN_LONG_SIDE_PIXELS 320.0

/* Budgets grow with the level, so a slow device loses both frame rate and quality. */
static const struct device_quality_level {
    double scale;
    int shadow_resolution, cascades;
    double lod_error;
    size_t sun_steps;
    double budget_ms;
} device_levels[] = {
    {1, 4096, 8, 0, 16, 35},        {1, 1024, 8, 1, 12, 45}, {0.75, 1024, 4, 1.5, 8, 55},
    {0.625, 512, 4, 2, 6, 70},      {0.5, 512, 3, 2, 4, 80}, {0.375, 256, 3, 3, 4, 85},
    {0.25, 256, 2, 4, 3, INFINITY},
};
#define SOFTWARE_INITIAL_LEVEL 4
#define DEVICE_LEVEL_COST_RATIO 1.8 /* approximate render time of level n over level n + 1 */
#define UPGRADE_BUDGET_FRACTION 0.9
#define UPGRADE_FRAME_COUNT 6

static const struct network_quality_level {
    double scale;
    int jpeg_quality;
    double relative_bytes; /* approximate frame size over that of level 0 */
    double min_fps;
} network_levels[] = {
    {1, 100, 1, 56},     {1, 65, 0.72, 50},     {1, 50, 0.58, 30},    {0.75, 55, 0.39, 28},
    {0.5, 60, 0.22, 24}, {0.375, 55, 0.13, 18}, {0.25, 50, 0.065, 0},
};
#define MAX_FPS_FRACTION 0.9 /* of max_fps, which is sufficient at any level */
#define UPGRADE_BANDWIDTH_MARGIN 1.2
#define PROBE_DELAY_MS 500.0    /* without a full window, before a better level is probed */
#define PROBE_BACKOFF_MS 5000.0 /* after a downgrade, before a better level is probed */

#define GOLDEN_RATIO_CONJUGATE 0.618034

void adaptive_quality_init(struct adaptive_quality *quality, bool is_software)
{
    *quality = (struct adaptive_quality){.device_level = is_software ? SOFTWARE_INITIAL_LEVEL : 0,
                                         .network_degraded_at = -INFINITY};
}

static void update_device_level(struct adaptive_quality *quality, double frame_ms)
{
    int level = quality->device_level;

    /* Downgrade until the predicted time fits the budget. One slow frame may be an outlier, such as a scene
     * upload, so the prediction starts from the faster of two consecutive frames. */
    double predicted_ms = fmin(frame_ms, quality->slow_frame_ms);
    while (predicted_ms > device_levels[level].budget_ms) {
        predicted_ms /= DEVICE_LEVEL_COST_RATIO;
        level++;
    }

    /* Upgrade by one level after UPGRADE_FRAME_COUNT consecutive frames that would fit its budget. */
    double upgraded_ms = frame_ms * DEVICE_LEVEL_COST_RATIO;
    bool is_fast = level > 0 && upgraded_ms < UPGRADE_BUDGET_FRACTION * device_levels[level - 1].budget_ms;
    quality->fast_frame_count = is_fast ? quality->fast_frame_count + 1 : 0;
    if (quality->fast_frame_count == UPGRADE_FRAME_COUNT) {
        quality->fast_frame_count = 0;
        level--;
    }

    /* A slow frame counts toward a downgrade only if the next frame uses the same level. */
    bool is_slow = level == quality->device_level && frame_ms > device_levels[level].budget_ms;
    quality->slow_frame_ms = is_slow ? frame_ms : 0;
    quality->device_level = level;
}

void adaptive_quality_record_frame(struct adaptive_quality *quality, double frame_ms, size_t bytes)
{
    update_device_level(quality, frame_ms);

    /* An exponential moving average, initialized by the first frame. */
    double sample_weight = quality->frame_bytes > 0 ? 0.5 : 1;
    quality->frame_bytes += ((double)bytes - quality->frame_bytes) * sample_weight;
}

static double estimate_frame_bytes(const struct adaptive_quality *quality, int level)
{
    return quality->frame_bytes * network_levels[level].relative_bytes /
           network_levels[quality->network_level].relative_bytes;
}

/* Whether the bandwidth is at least `margin` times what `level` needs for its minimum frame rate. */
static bool has_bandwidth_for_level(const struct adaptive_quality *quality,
                                    const struct congestion_control *congestion, int level, double max_fps,
                                    double margin)
{
    double required_fps =
        fmin(network_levels[level].min_fps, max_fps > 0 ? MAX_FPS_FRACTION * max_fps : INFINITY);
    double required_bytes_per_second = margin * required_fps * estimate_frame_bytes(quality, level);
    return 1000 * congestion->bytes_per_ms >= required_bytes_per_second;
}

/* An application-limited sender underestimates the bandwidth, so a better level must be tried to measure it.
 */
static bool is_probe_due(const struct adaptive_quality *quality, const struct congestion_control *congestion,
                         double now_ms)
{
    double uncongested_ms = now_ms - fmax(congestion->window_limited_at, quality->network_changed_at);
    return uncongested_ms > PROBE_DELAY_MS && now_ms - quality->network_degraded_at > PROBE_BACKOFF_MS;
}

void adaptive_quality_update_network_level(struct adaptive_quality *quality,
                                           const struct congestion_control *congestion, double max_fps,
                                           double now_ms)
{
    /* Wait until the estimates reflect the previous change, which takes one or two round trips. */
    double feedback_delay_ms = 1.5 * congestion->min_rtt_ms + 100;
    if (congestion->min_rtt_ms == 0 || now_ms - quality->network_changed_at < feedback_delay_ms)
        return;

    /* If the network is the bottleneck, downgrade to the best level that it sustains. The last level's
     * min_fps of 0 ends the loop. */
    int level = quality->network_level;
    bool is_window_limited = now_ms - congestion->window_limited_at < feedback_delay_ms;
    bool is_bandwidth_stable = now_ms - congestion->bandwidth_grew_at > feedback_delay_ms;
    if (is_window_limited && is_bandwidth_stable)
        while (!has_bandwidth_for_level(quality, congestion, level, max_fps, 1))
            level++;

    /* Otherwise upgrade by one level, as a probe or because the measured bandwidth suffices. */
    if (level > quality->network_level)
        quality->network_degraded_at = now_ms;
    else if (level > 0 &&
             (is_probe_due(quality, congestion, now_ms) ||
              has_bandwidth_for_level(quality, congestion, level - 1, max_fps, UPGRADE_BANDWIDTH_MARGIN)))
        level--;
    if (level == quality->network_level)
        return;

    /* Rescale the average frame size to the new level. */
    quality->frame_bytes = estimate_frame_bytes(quality, level);
    quality->network_level = level;
    quality->network_changed_at = now_ms;
}

void adaptive_quality_reduce_image(const struct adaptive_quality *quality, struct view_image *image)
{
    /* Use the smaller scale of the two levels, but keep the long side at MIN_LONG_SIDE_PIXELS or more. */
    const struct network_quality_level *network = &network_levels[quality->network_level];
    double level_scale = fmin(network->scale, device_levels[quality->device_level].scale);
    double min_scale = fmin(MIN_LONG_SIDE_PIXELS / MAX(image->width, image->height), 1);
    double scale = fmax(level_scale, min_scale);

    image->width = (int)fmax(round(image->width * scale), 1);
    image->height = (int)fmax(round(image->height * scale), 1);
    image->quality = MIN(image->quality, network->jpeg_quality);
    image->samples = 1;
}

/* Stratified sampling of the sun steps, in place. The total of their hours is unchanged. */
static void subsample_sun_steps(struct render_params *params, size_t max_count)
{
    if (params->step_count <= max_count)
        return;
    for (size_t i = 0; i < max_count; i++) {
        size_t first = i * params->step_count / max_count, end = (i + 1) * params->step_count / max_count;

        /* A low-discrepancy offset keeps the samples of a year from all having the same time of day. */
        double offset_fraction = fmod(0.5 + GOLDEN_RATIO_CONJUGATE * (double)i, 1);
        size_t sample_index = first + (size_t)(offset_fraction * (double)(end - first));

        /* The sample is weighted by the hours of its whole stratum. */
        struct sun_step step = {.sun = params->steps[sample_index].sun};
        for (size_t j = first; j < end; j++)
            step.hours += params->steps[j].hours;
        params->steps[i] = step;
    }
    params->step_count = max_count;
}

static void apply_device_level(const struct device_quality_level *level, struct render_params *params)
{
    bool shows_cascades = params->output == OUTPUT_CASCADES || params->output == OUTPUT_DENSITY ||
                          params->output == OUTPUT_MAPS;
    if (!shows_cascades)
        params->shadow.cascades = MIN(params->shadow.cascades, level->cascades);
    params->shadow.resolution = MIN(params->shadow.resolution, level->shadow_resolution);
    params->lod_error = fmax(params->lod_error, level->lod_error);
    params->samples = 1;
    subsample_sun_steps(params, level->sun_steps);
}

void adaptive_quality_reduce_render_params(int device_level, struct resolved_view *resolved)
{
    apply_device_level(&device_levels[device_level], &resolved->params);
    if (resolved->comparison.mode != COMPARE_NONE)
        apply_device_level(&device_levels[device_level], &resolved->comparison.other);
}
