/* Delay-based congestion control for a frame stream, in the style of BBR. Acks give estimates of bandwidth
 * and minimum round-trip time (RTT), and the congestion window is slightly larger than their product: a
 * high-latency path stays full, and a slow one builds no queue. Times are in milliseconds. A zeroed struct is
 * the initial state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/limits.h"

struct unacked_frame {
    int64_t seq;
    double bytes, sent_at;
    double delivered_bytes, delivered_at; /* those of struct congestion_control at `sent_at` */
    bool is_rtt_probe;                    /* a motion frame sent with no other frame in flight */
};

struct congestion_control {
    struct unacked_frame unacked[LIMIT_UNACKED_FRAMES]; /* oldest first */
    int unacked_count;
    double unacked_bytes;
    double delivered_bytes, delivered_at; /* the total acknowledged, and the start of the next interval */

    double min_rtt_ms, min_rtt_at; /* from sending a frame to its ack; 0 before the first ack */
    double bytes_per_ms;           /* the bandwidth estimate */
    double bandwidth_grew_at;      /* when a sample last exceeded the estimate by BANDWIDTH_GROWTH_RATIO */
    double window_limited_at;      /* when the window last delayed a frame */
};

/* Whether a frame of about `bytes` fits in the window. If not, sets `window_limited_at`. */
bool congestion_control_admit_frame(struct congestion_control *control, double bytes, double now_ms);
/* The frame must have been admitted. Only a motion frame may raise `min_rtt_ms`, as others are larger. */
void congestion_control_record_send(struct congestion_control *control, int64_t seq, size_t bytes,
                                    bool is_motion_frame, double now_ms);
/* Acks are cumulative: this one covers every frame up to `seq`. */
void congestion_control_record_ack(struct congestion_control *control, int64_t seq, double now_ms);
/* Discards the frames in flight and keeps the estimates. */
void congestion_control_clear_unacked(struct congestion_control *control);
