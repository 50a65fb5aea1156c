/* Selects the quality of an adaptive stream's motion frames. The device level follows render time, and the
 * network level follows bandwidth. Level 0 is the highest quality. Times are in milliseconds. */
#pragma once

#include "common/view/resolve.h"
#include "server/stream/congestion_control.h"

struct adaptive_quality {
    int device_level;
    double slow_frame_ms; /* the previous frame's time if it exceeded the level's budget, else 0 */
    int fast_frame_count; /* consecutive frames that would fit the budget of the next better level */

    int network_level;
    double frame_bytes; /* moving average of motion frame sizes, scaled to `network_level` */
    double network_changed_at, network_degraded_at;
};

void adaptive_quality_init(struct adaptive_quality *quality, bool is_software);

/* Call after each motion frame. `frame_ms` is the time from submission to the encoded JPEG. */
void adaptive_quality_record_frame(struct adaptive_quality *quality, double frame_ms, size_t bytes);
/* Call before each motion frame. `max_fps` is 0 for no limit. */
void adaptive_quality_update_network_level(struct adaptive_quality *quality,
                                           const struct congestion_control *congestion, double max_fps,
                                           double now_ms);

/* Reduces the size, JPEG quality and sample count of `image`. */
void adaptive_quality_reduce_image(const struct adaptive_quality *quality, struct view_image *image);
/* Reduces the shadow map resolution, cascade count, level of detail and sun step count of `resolved`. */
void adaptive_quality_reduce_render_params(int device_level, struct resolved_view *resolved);
