/* Congestion control and adaptive quality, against simulated networks and devices. */
#include "tests/support/unit.h"

#include <glib.h>
#include <math.h>

#include "server/stream/adaptive_quality.h"

#define FULL_FRAME_BYTES 300e3
#define PHASE_MS 12000
#define MEASURED_MS 4000 /* the measurement window at the end of each phase */

struct network_path {
    double megabits, round_trip_ms;
};

struct pacing_simulation {
    struct congestion_control congestion;
    struct adaptive_quality quality;
    bool adaptive;
    double now_ms, due_at, link_idle_at;
    int64_t sent_seq, acked_seq;
    double ack_at[LIMIT_UNACKED_FRAMES];
    GRand *random;
};

struct phase_result {
    double fps, max_delay_ms; /* from sending a frame to its ack */
    struct view_image image;
};

static struct pacing_simulation create_simulation(bool adaptive)
{
    struct pacing_simulation simulation = {
        .adaptive = adaptive, .now_ms = 1e6, .random = g_rand_new_with_seed(1)};
    adaptive_quality_init(&simulation.quality, false);
    return simulation;
}

/* Returns the time until the frame's ack. */
static double send_frame(struct pacing_simulation *simulation, struct network_path path,
                         struct view_image *image)
{
    *image = (struct view_image){.width = 1920, .height = 1080, .quality = 80};
    if (simulation->adaptive) {
        adaptive_quality_update_network_level(&simulation->quality, &simulation->congestion, 60,
                                              simulation->now_ms);
        adaptive_quality_reduce_image(&simulation->quality, image);
    }
    double bytes = FULL_FRAME_BYTES * pow(image->width / 1920.0, 1.7) * (image->quality / 80.0) *
                   g_rand_double_range(simulation->random, 0.85, 1.15);
    adaptive_quality_record_frame(&simulation->quality, 3, (size_t)bytes);
    congestion_control_record_send(&simulation->congestion, ++simulation->sent_seq, (size_t)bytes, true,
                                   simulation->now_ms);
    simulation->link_idle_at =
        fmax(simulation->link_idle_at, simulation->now_ms) + bytes / (path.megabits * 125);
    double ack_at =
        simulation->link_idle_at + path.round_trip_ms + g_rand_double_range(simulation->random, 0, 4);
    simulation->ack_at[simulation->sent_seq % LIMIT_UNACKED_FRAMES] = ack_at;
    return ack_at - simulation->now_ms;
}

/* Simulates continuous camera motion at up to 60 fps. */
static struct phase_result run_phase(struct pacing_simulation *simulation, struct network_path path)
{
    struct phase_result result = {0};
    for (int ms = 0; ms < PHASE_MS; ms++, simulation->now_ms++) {
        while (simulation->acked_seq < simulation->sent_seq &&
               simulation->ack_at[(simulation->acked_seq + 1) % LIMIT_UNACKED_FRAMES] <= simulation->now_ms)
            congestion_control_record_ack(&simulation->congestion, ++simulation->acked_seq,
                                          simulation->now_ms);
        if (simulation->now_ms < simulation->due_at ||
            !congestion_control_admit_frame(&simulation->congestion, simulation->quality.frame_bytes,
                                            simulation->now_ms))
            continue;
        simulation->due_at = fmax(simulation->due_at, simulation->now_ms - 1) + 1000.0 / 60;
        double delay_ms = send_frame(simulation, path, &result.image);
        if (ms >= PHASE_MS - MEASURED_MS) {
            result.fps += 1000.0 / MEASURED_MS;
            result.max_delay_ms = fmax(result.max_delay_ms, delay_ms);
        }
    }
    return result;
}

static void test_quality_tracks_bandwidth_changes(G_GNUC_UNUSED void **state)
{
    struct pacing_simulation simulation = create_simulation(true);
    const struct network_path fast = {200, 100}, slow = {5, 100};
    struct phase_result result = run_phase(&simulation, fast);
    assert_in_range(result.fps, 58, 61);
    assert_int_equal(result.image.quality, 80);

    result = run_phase(&simulation, slow);
    assert_in_range(result.max_delay_ms, 100, 300);
    assert_in_range(result.fps, 15, 61);
    assert_in_range(result.image.width, 480, 960);

    run_phase(&simulation, fast);
    result = run_phase(&simulation, fast);
    assert_in_range(result.fps, 58, 61);
    assert_int_equal(result.image.width, 1920);
    assert_int_equal(result.image.quality, 80);
    g_rand_free(simulation.random);
}

static void test_window_uses_bandwidth_with_bounded_delay(G_GNUC_UNUSED void **state)
{
    static const double megabits[] = {5, 20, 50, 200, 1000}, round_trips[] = {1, 30, 100, 200};
    for (size_t i = 0; i < G_N_ELEMENTS(megabits) * G_N_ELEMENTS(round_trips); i++) {
        struct network_path path = {megabits[i / G_N_ELEMENTS(round_trips)],
                                    round_trips[i % G_N_ELEMENTS(round_trips)]};
        struct pacing_simulation simulation = create_simulation(false);
        struct phase_result result = run_phase(&simulation, path);
        double frame_ms = FULL_FRAME_BYTES / (path.megabits * 125);
        assert_true(result.fps >= 0.7 * fmin(60, 1000 / frame_ms));
        assert_true(result.max_delay_ms <= 1.25 * path.round_trip_ms + 2.5 * frame_ms + 60);
        g_rand_free(simulation.random);
    }
}

static void test_min_rtt_expires_after_latency_increase(G_GNUC_UNUSED void **state)
{
    struct pacing_simulation simulation = create_simulation(false);
    run_phase(&simulation, (struct network_path){200, 1});
    run_phase(&simulation, (struct network_path){200, 150});
    assert_in_range(run_phase(&simulation, (struct network_path){200, 150}).fps, 58, 61);
    g_rand_free(simulation.random);
}

static int measure_steady_state_width(struct adaptive_quality *quality, double full_frame_ms)
{
    for (int frame = 0; frame < 100; frame++)
        adaptive_quality_record_frame(quality, full_frame_ms / pow(1.7, quality->device_level), 1000);
    struct view_image image = {.width = 1280, .height = 720, .quality = 80};
    adaptive_quality_reduce_image(quality, &image);
    return image.width;
}

static void test_quality_tracks_frame_time_down_to_minimum_size(G_GNUC_UNUSED void **state)
{
    struct adaptive_quality quality;
    adaptive_quality_init(&quality, false);
    adaptive_quality_record_frame(&quality, 5000, 1000);
    assert_int_equal(quality.device_level, 0);
    assert_int_equal(measure_steady_state_width(&quality, 500), 640);
    assert_int_equal(measure_steady_state_width(&quality, 1e6), 320);
    assert_int_equal(measure_steady_state_width(&quality, 3), 1280);
    assert_int_equal(quality.device_level, 0);
}

static void test_step_subsampling_preserves_total_hours(G_GNUC_UNUSED void **state)
{
    struct sun_step steps[101];
    for (int i = 0; i < 101; i++)
        steps[i] = (struct sun_step){.sun.azimuth = i, .hours = 0.25};
    g_autofree struct resolved_view *resolved = g_new0(struct resolved_view, 1);
    resolved->params = (struct render_params){.output = OUTPUT_SUN_HOURS, .steps = steps, .step_count = 101};
    adaptive_quality_reduce_render_params(0, resolved);
    assert_int_equal(resolved->params.step_count, 16);
    assert_near(render_params_sum_daylight_hours(&resolved->params), 25.25, 1e-6);
    for (int i = 0; i < 16; i++)
        assert_in_range(steps[i].sun.azimuth, i * 101 / 16, (i + 1) * 101 / 16 - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quality_tracks_bandwidth_changes),
        cmocka_unit_test(test_window_uses_bandwidth_with_bounded_delay),
        cmocka_unit_test(test_min_rtt_expires_after_latency_increase),
        cmocka_unit_test(test_quality_tracks_frame_time_down_to_minimum_size),
        cmocka_unit_test(test_step_subsampling_preserves_total_hours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
