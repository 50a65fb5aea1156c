#include "server/commands/bench/benchmark.h"
#include "server/commands/bench/camera_path.h"

enum { MAX_IN_FLIGHT = 32, WARM_UP_CAPTURES = 4 };

struct benchmark_totals {
    size_t capture_count, byte_count;
    json_t *sums, *pass_sums; /* NULL disables accumulation */
    bool failed;
    struct error *error;
};

double benchmark_get_time_seconds(void)
{
    return (double)uv_hrtime() / 1e9;
}

static void accumulate_numbers(json_t *sums, json_t *numbers)
{
    const char *key;
    json_t *value;
    json_object_foreach(numbers, key, value)
    {
        if (sums && json_is_number(value))
            json_object_set_new(
                sums, key,
                json_real(json_number_value(json_object_get(sums, key)) + json_number_value(value)));
    }
}

static json_t *compute_means(json_t *sums, size_t count)
{
    json_t *means = json_object();
    for (void *sum = json_object_iter(sums); sum; sum = json_object_iter_next(sums, sum))
        json_object_set_new(means, json_object_iter_key(sum),
                            json_real(json_real_value(json_object_iter_value(sum)) / (double)count));
    return means;
}

static void on_captured(void *user, const struct client_reply *reply)
{
    struct benchmark_totals *totals = user;
    if (reply->error) {
        *totals->error = *reply->error;
        totals->failed = true;
        return;
    }
    json_t *stats = json_object_get(reply->result, "stats");
    accumulate_numbers(totals->sums, stats);
    accumulate_numbers(totals->pass_sums, json_object_get(stats, "passes"));
    totals->byte_count += reply->payload ? g_bytes_get_size(reply->payload) : 0;
    totals->capture_count++;
}

static json_t *build_capture_params(const struct benchmark *benchmark, size_t frame_index)
{
    return json_pack("{so ss}", "view",
                     camera_path_get_view(benchmark->camera_path, frame_index, benchmark->technique),
                     "format", benchmark->format);
}

/* Saturates the server for `seconds` and for at least `min_captures` captures, starting at `first_frame`. */
static bool run_captures(const struct benchmark *benchmark, double seconds, size_t min_captures,
                         size_t first_frame, struct benchmark_totals *totals)
{
    double deadline = benchmark_get_time_seconds() + seconds;
    for (size_t sent = 0; !totals->failed && (sent < min_captures || benchmark_get_time_seconds() < deadline);
         sent++) {
        client_send(benchmark->client, "capture", build_capture_params(benchmark, first_frame + sent),
                    on_captured, totals);
        /* Slow start: the window grows with each reply, so a slow device does not queue minutes of work. */
        client_wait(benchmark->client, MIN(totals->capture_count + 1, MAX_IN_FLIGHT - 1), totals->error);
    }
    return client_wait(benchmark->client, 0, totals->error) && !totals->failed;
}

bool benchmark_measure_captures(const struct benchmark *benchmark, json_t *metrics, struct error *error)
{
    /* Untimed warm-up: the first frames compile shaders and allocate, and an idle GPU runs at low clocks. */
    struct benchmark_totals warm_up = {.error = error};
    if (!run_captures(benchmark, benchmark->duration_seconds / 10, WARM_UP_CAPTURES, 0, &warm_up))
        return false;
    json_auto_t *sums = json_object();
    json_auto_t *pass_sums = json_object();
    struct benchmark_totals totals = {.sums = sums, .pass_sums = pass_sums, .error = error};
    double start = benchmark_get_time_seconds();
    if (!run_captures(benchmark, benchmark->duration_seconds, 1, warm_up.capture_count, &totals))
        return false;

    double count = (double)totals.capture_count;
    json_object_set_new(metrics, "captures_per_s", json_real(count / (benchmark_get_time_seconds() - start)));
    json_object_set_new(metrics, "frame_kb", json_real((double)totals.byte_count / count / 1000));
    json_object_update_new(metrics, compute_means(sums, totals.capture_count));
    json_object_set_new(metrics, "passes", compute_means(pass_sums, totals.capture_count));
    return true;
}
