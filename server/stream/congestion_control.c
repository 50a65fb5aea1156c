#include "server/stream/congestion_control.h"

#include <math.h>
#include <string.h>

#define INITIAL_WINDOW_FRAMES 4
/* Headroom above the bandwidth-delay product, which absorbs jitter and lets the bandwidth estimate grow. */
#define WINDOW_GAIN 1.25
#define WINDOW_HEADROOM_MS 40.0
#define MIN_RTT_LIFETIME_MS 10000.0
#define MIN_INTERVAL_MS 0.01 /* keeps samples nonzero and finite */
#define BANDWIDTH_GROWTH_RATIO 1.15
#define BANDWIDTH_DECAY_WEIGHT 0.25 /* of a lower sample, in a geometric moving average */

static bool has_window_capacity(const struct congestion_control *control, double bytes)
{
    /* Before the first ack there are no estimates, so the window is a frame count. */
    if (control->min_rtt_ms == 0)
        return control->unacked_count < INITIAL_WINDOW_FRAMES;

    /* One frame may always be in flight, even if it exceeds the window. */
    if (control->unacked_count == 0)
        return true;

    /* Otherwise at least half of the frame must fit, which rounds the window to whole frames. */
    double window_ms = WINDOW_GAIN * control->min_rtt_ms + WINDOW_HEADROOM_MS;
    double window_bytes = control->bytes_per_ms * window_ms;
    return control->unacked_count < LIMIT_UNACKED_FRAMES &&
           control->unacked_bytes + bytes / 2 <= window_bytes;
}

bool congestion_control_admit_frame(struct congestion_control *control, double bytes, double now_ms)
{
    if (has_window_capacity(control, bytes))
        return true;
    control->window_limited_at = now_ms;
    return false;
}

void congestion_control_record_send(struct congestion_control *control, int64_t seq, size_t bytes,
                                    bool is_motion_frame, double now_ms)
{
    /* Restart the delivery interval after an idle period, so that idle time does not lower the sample. */
    bool was_idle = control->unacked_count == 0;
    if (was_idle)
        control->delivered_at = now_ms;

    /* Store the delivery counters, from which this frame's ack computes a delivery rate. */
    control->unacked[control->unacked_count++] = (struct unacked_frame){
        .seq = seq,
        .bytes = (double)bytes,
        .sent_at = now_ms,
        .delivered_bytes = control->delivered_bytes,
        .delivered_at = control->delivered_at,
        .is_rtt_probe = was_idle && is_motion_frame,
    };
    control->unacked_bytes += (double)bytes;
}

static void update_min_rtt(struct congestion_control *control, const struct unacked_frame *frame,
                           double now_ms)
{
    double rtt_ms = fmax(now_ms - frame->sent_at, MIN_INTERVAL_MS);
    bool is_new_minimum = control->min_rtt_ms == 0 || rtt_ms <= control->min_rtt_ms;

    /* Only a probe may replace an expired minimum, because other samples can include queueing delay. */
    bool replaces_expired = frame->is_rtt_probe && now_ms - control->min_rtt_at > MIN_RTT_LIFETIME_MS;
    if (is_new_minimum || replaces_expired) {
        control->min_rtt_ms = rtt_ms;
        control->min_rtt_at = now_ms;
    }
}

static void update_bandwidth(struct congestion_control *control, const struct unacked_frame *frame,
                             double now_ms)
{
    /* The sample is the delivery rate while `frame` was in flight. */
    double acked_bytes = control->delivered_bytes - frame->delivered_bytes;
    double interval_ms = fmax(now_ms - frame->delivered_at, MIN_INTERVAL_MS);
    double delivery_rate = acked_bytes / interval_ms;

    /* Adaptive quality does not trust an estimate that is still growing. */
    if (delivery_rate > BANDWIDTH_GROWTH_RATIO * control->bytes_per_ms)
        control->bandwidth_grew_at = now_ms;

    /* A higher sample replaces the estimate. A lower one decays it, unless the sender was
     * application-limited and so did not measure the path. */
    bool was_window_limited = control->window_limited_at >= frame->sent_at;
    if (delivery_rate > control->bytes_per_ms)
        control->bytes_per_ms = delivery_rate;
    else if (was_window_limited)
        control->bytes_per_ms *= pow(delivery_rate / control->bytes_per_ms, BANDWIDTH_DECAY_WEIGHT);
}

void congestion_control_record_ack(struct congestion_control *control, int64_t seq, double now_ms)
{
    /* Count every frame up to `seq` as delivered. */
    int acked_count = 0;
    for (; acked_count < control->unacked_count && control->unacked[acked_count].seq <= seq; acked_count++) {
        control->delivered_bytes += control->unacked[acked_count].bytes;
        control->unacked_bytes -= control->unacked[acked_count].bytes;
    }
    if (acked_count == 0)
        return;

    /* Sample only the newest of them, because the acks of the others were delayed. */
    const struct unacked_frame *newest = &control->unacked[acked_count - 1];
    update_min_rtt(control, newest, now_ms);
    update_bandwidth(control, newest, now_ms);
    control->delivered_at = now_ms;

    /* Remove them from the frames in flight. */
    control->unacked_count -= acked_count;
    memmove(control->unacked, control->unacked + acked_count,
            (size_t)control->unacked_count * sizeof *control->unacked);
}

void congestion_control_clear_unacked(struct congestion_control *control)
{
    control->unacked_count = 0;
    control->unacked_bytes = 0;
}
