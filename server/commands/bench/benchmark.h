/* Client-side benchmarks. Each function adds its results to the JSON object `metrics`. */
#pragma once

#include "server/client/client.h"

struct benchmark {
    struct client *client;
    json_t *camera_path;
    const char *technique; /* NULL keeps each view's technique */
    const char *format;
    double duration_seconds; /* of each measurement */
    int viewer_count;
};

/* Measures pipelined captures: captures_per_s, frame_kb, and the means of their stats (gpu_ms, encode_ms,
 * passes, camera_triangles, caster_triangles). */
bool benchmark_measure_captures(const struct benchmark *benchmark, json_t *metrics, struct error *error);

/* Measures latency_ms {median, p99}: from view.set to the last byte of its frame, with one request in
 * flight. */
bool benchmark_measure_latency(const struct benchmark *benchmark, json_t *metrics, struct error *error);

/* Measures viewer_fps {slowest, mean}: the frame rate of concurrent viewers that each send 60 views a
 * second. */
bool benchmark_measure_viewers(const struct benchmark *benchmark, json_t *metrics, struct error *error);

/* Measures `sun_hours` for a year at points above the open ground of the view `base`: sensors, suns,
 * pairs_per_s, and first_answer_s, which includes loading the scene and building its BVH. */
bool benchmark_measure_sensors(const struct benchmark *benchmark, json_t *base, json_t *metrics,
                               struct error *error);

double benchmark_get_time_seconds(void);
