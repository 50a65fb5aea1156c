/* The scheduler against a simulated GPU, and the watchdog. */
#include "tests/support/unit.h"

#include <math.h>

#include "server/jobs/scheduler.h"
#include "server/jobs/watchdog.h"

enum { MAX_BATCH_SLICES = 8, MAX_PENDING_BATCHES = 2 };
#define JOB_MEMORY_BYTES ((uint64_t)2 << 30)
#define TIME_STEP_MS 0.05

/* Submits its next job `pause_ms` after the previous one completes. */
struct simulated_client {
    bool live;
    double slice_ms, pause_ms;
    int slice_count;

    struct scheduler_entry entry;
    int ungranted_slices, remaining_slices, completed_jobs;
    double next_at, used_ms, max_latency_ms;
};

struct simulated_batch {
    struct simulated_client *clients[MAX_BATCH_SLICES];
    struct time_slice time_slices[MAX_BATCH_SLICES];
    int slice_count;
    double end_ms;
};

/* Renders its batches in order, and cannot preempt one. */
struct simulated_gpu {
    int max_batch_slices, max_pending_batches;
    struct simulated_batch batches[MAX_PENDING_BATCHES];
    int pending_count;
};

static const struct simulated_gpu synchronous_gpu = {.max_batch_slices = 1, .max_pending_batches = 1};
static const struct simulated_gpu batching_gpu = {.max_batch_slices = MAX_BATCH_SLICES,
                                                  .max_pending_batches = MAX_PENDING_BATCHES};

static void finish_entry(struct scheduler *scheduler, struct scheduler_entry *entry)
{
    scheduler_remove_entry(scheduler, entry);
    scheduler_release_memory(entry);
}

static void submit_due_jobs(struct scheduler *scheduler, struct simulated_client *clients, int count,
                            double now_ms)
{
    for (int i = 0; i < count; i++) {
        struct simulated_client *client = &clients[i];
        if (client->remaining_slices > 0 || client->next_at > now_ms)
            continue;
        client->ungranted_slices = client->remaining_slices = client->slice_count;
        client->entry = (struct scheduler_entry){.owner = client,
                                                 .client_id = (uint64_t)i,
                                                 .live = client->live,
                                                 .pixel_count = 1e6,
                                                 .pass_count = client->slice_count};
        scheduler_add_entry(scheduler, &client->entry);
    }
}

static void submit_batch(struct scheduler *scheduler, struct simulated_gpu *gpu, double now_ms)
{
    if (gpu->pending_count == gpu->max_pending_batches || !scheduler_has_gpu_capacity(scheduler))
        return;
    struct simulated_batch *batch = &gpu->batches[gpu->pending_count];
    *batch = (struct simulated_batch){.end_ms = gpu->pending_count ? batch[-1].end_ms : now_ms};
    scheduler_begin_batch(scheduler);
    while (batch->slice_count < gpu->max_batch_slices) {
        struct scheduler_entry *entry =
            scheduler_grant_slice(scheduler, now_ms, &batch->time_slices[batch->slice_count]);
        if (!entry)
            break;
        struct simulated_client *client = batch->clients[batch->slice_count++] = entry->owner;
        batch->end_ms += client->slice_ms;
        if (--client->ungranted_slices == 0)
            scheduler_remove_entry(scheduler, entry);
    }
    gpu->pending_count += batch->slice_count > 0;
}

static void collect_batch(struct scheduler *scheduler, struct simulated_gpu *gpu, double now_ms)
{
    const struct simulated_batch *batch = &gpu->batches[0];
    for (int i = 0; i < batch->slice_count; i++) {
        struct simulated_client *client = batch->clients[i];
        client->used_ms += client->slice_ms;
        scheduler_complete_slice(scheduler, &batch->time_slices[i], &client->entry, client->slice_ms, now_ms);
        if (--client->remaining_slices > 0)
            continue;
        finish_entry(scheduler, &client->entry);
        /* The first job waits behind batches that were formed without it. */
        if (client->completed_jobs++ > 0)
            client->max_latency_ms = fmax(client->max_latency_ms, now_ms - client->next_at);
        client->next_at = now_ms + client->pause_ms;
    }
    memmove(gpu->batches, gpu->batches + 1, (size_t)--gpu->pending_count * sizeof *batch);
}

static void run_simulation(struct simulated_gpu gpu, struct simulated_client *clients, int count,
                           double duration_ms)
{
    struct scheduler *scheduler = scheduler_create(JOB_MEMORY_BYTES);
    for (double now_ms = 0; now_ms < duration_ms;) {
        submit_due_jobs(scheduler, clients, count, now_ms);
        submit_batch(scheduler, &gpu, now_ms);
        now_ms = gpu.pending_count == gpu.max_pending_batches ? gpu.batches[0].end_ms : now_ms + TIME_STEP_MS;
        if (gpu.pending_count > 0 && gpu.batches[0].end_ms <= now_ms)
            collect_batch(scheduler, &gpu, now_ms);
    }
    for (int i = 0; i < count; i++)
        finish_entry(scheduler, &clients[i].entry);
    scheduler_destroy(scheduler);
}

static void test_scheduler_divides_time_equally_among_clients(G_GNUC_UNUSED void **state)
{
    for (int live = 0; live < 2; live++) {
        struct simulated_client clients[] = {
            {.live = live, .slice_ms = 1, .slice_count = 1},
            {.live = live, .slice_ms = 20, .slice_count = 1},
            {.live = live, .slice_ms = 3, .slice_count = 16},
        };
        run_simulation(synchronous_gpu, clients, 3, 9000);
        for (int i = 0; i < 3; i++)
            assert_in_range(clients[i].used_ms, 2900, 3100);
    }
}

static void test_live_job_has_priority_over_batch(G_GNUC_UNUSED void **state)
{
    struct simulated_client clients[] = {{.slice_ms = 1, .slice_count = 64},
                                         {.live = true, .slice_ms = 1, .slice_count = 1, .pause_ms = 15}};
    run_simulation(synchronous_gpu, clients, 2, 5000);
    assert_true(clients[1].max_latency_ms <= 3);
    assert_true(clients[0].used_ms > 4500);
}

static void test_batch_class_gets_minimum_time_fraction(G_GNUC_UNUSED void **state)
{
    struct simulated_client clients[] = {{.slice_ms = 2, .slice_count = 64},
                                         {.live = true, .slice_ms = 1, .slice_count = 1}};
    run_simulation(synchronous_gpu, clients, 2, 8000);
    assert_in_range(clients[0].used_ms, 950, 1050);
}

static void test_long_slices_are_not_backfilled_between_frames(G_GNUC_UNUSED void **state)
{
    struct simulated_client clients[] = {{.slice_ms = 400, .slice_count = 64},
                                         {.live = true, .slice_ms = 70, .slice_count = 1, .pause_ms = 10}};
    run_simulation(synchronous_gpu, clients, 2, 60000);
    assert_true(clients[1].completed_jobs > 600);
    assert_true(clients[0].used_ms > 7000);
}

static void test_live_job_waits_for_one_long_slice_on_a_batching_gpu(G_GNUC_UNUSED void **state)
{
    /* Relative to a 1080p frame: 512 x 512, 1080p, 4K and the largest band. */
    static const double slice_costs[] = {0.4, 1, 1, 1, 1, 1, 3, 3.4};
    static const double frame_costs_ms[] = {0.5, 1.5};
    enum { CLIENT_COUNT = G_N_ELEMENTS(slice_costs), DURATION_MS = 3000 };
    for (size_t index = 0; index < G_N_ELEMENTS(frame_costs_ms); index++) {
        double frame_ms = frame_costs_ms[index];
        struct simulated_client clients[CLIENT_COUNT + 1] = {
            [CLIENT_COUNT] = {.live = true, .slice_ms = frame_ms, .slice_count = 1, .pause_ms = 13}};
        for (int i = 0; i < CLIENT_COUNT; i++)
            clients[i] =
                (struct simulated_client){.slice_ms = slice_costs[i] * frame_ms, .slice_count = 4000};
        run_simulation(batching_gpu, clients, CLIENT_COUNT + 1, DURATION_MS);

        const struct simulated_client *viewer = &clients[CLIENT_COUNT];
        assert_in_range(1000 * viewer->max_latency_ms, 0, 1000 * (2 + 3.4 * frame_ms + frame_ms));
        double fair_ms = (DURATION_MS - viewer->used_ms) / CLIENT_COUNT;
        for (int i = 0; i < CLIENT_COUNT; i++)
            assert_in_range(clients[i].used_ms, 0.95 * fair_ms, 1.05 * fair_ms);
    }
}

static struct scheduler_entry *run_next_slice(struct scheduler *scheduler)
{
    struct time_slice time_slice;
    scheduler_begin_batch(scheduler);
    struct scheduler_entry *entry = scheduler_grant_slice(scheduler, 0, &time_slice);
    if (entry)
        scheduler_complete_slice(scheduler, &time_slice, entry, 1, 0);
    return entry;
}

static void test_queue_alternates_smallest_and_oldest_job(G_GNUC_UNUSED void **state)
{
    struct scheduler *scheduler = scheduler_create(JOB_MEMORY_BYTES);
    struct scheduler_entry entries[] = {{.pixel_count = 1e6, .pass_count = 1024},
                                        {.pixel_count = 1e6, .pass_count = 1024},
                                        {.pixel_count = 1e6, .pass_count = 1}};
    for (int i = 0; i < 3; i++)
        scheduler_add_entry(scheduler, &entries[i]);
    assert_ptr_equal(run_next_slice(scheduler), &entries[2]);
    assert_ptr_equal(run_next_slice(scheduler), &entries[0]);
    finish_entry(scheduler, &entries[2]);
    for (int i = 0; i < 4; i++)
        assert_ptr_equal(run_next_slice(scheduler), &entries[0]);
    finish_entry(scheduler, &entries[0]);
    finish_entry(scheduler, &entries[1]);
    assert_false(scheduler_has_work(scheduler));
    scheduler_destroy(scheduler);
}

static void test_long_jobs_leave_memory_for_other_jobs(G_GNUC_UNUSED void **state)
{
    enum { LONG_JOB_COUNT = 48 };
    for (int client_count = 1; client_count <= LONG_JOB_COUNT; client_count *= 4) {
        struct scheduler *scheduler = scheduler_create(JOB_MEMORY_BYTES);
        struct scheduler_entry entries[LONG_JOB_COUNT + 3];
        for (int i = 0; i < LONG_JOB_COUNT; i++) {
            entries[i] = (struct scheduler_entry){.client_id = (uint64_t)(i % client_count),
                                                  .pixel_count = 2e6 - i,
                                                  .pass_count = 4400,
                                                  .memory_bytes = 40 << 20};
            scheduler_add_entry(scheduler, &entries[i]);
            for (int slice = 0; slice < 2 * client_count; slice++)
                assert_non_null(run_next_slice(scheduler));
        }
        assert_in_range(scheduler_get_reserved_bytes(scheduler), 200 << 20, 512 << 20);

        static const double pass_counts[] = {2, 100, 4400};
        for (int i = 0; i < 3; i++) {
            struct scheduler_entry *entry = &entries[LONG_JOB_COUNT + i];
            *entry = (struct scheduler_entry){
                .client_id = 100 + i, .pass_count = pass_counts[i], .memory_bytes = (i < 2 ? 300 : 8) << 20};
            scheduler_add_entry(scheduler, entry);
            assert_ptr_equal(run_next_slice(scheduler), entry);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
            finish_entry(scheduler, &entries[i]);
        assert_int_equal(scheduler_get_reserved_bytes(scheduler), 0);
        scheduler_destroy(scheduler);
    }
}

static void test_oversized_jobs_run_one_at_a_time(G_GNUC_UNUSED void **state)
{
    struct scheduler *scheduler = scheduler_create(JOB_MEMORY_BYTES);
    struct scheduler_entry first = {.pixel_count = 8192.0 * 8192, .pass_count = 1, .memory_bytes = 1 << 30},
                           second = first, small = {.client_id = 2, .pixel_count = 1e6, .pass_count = 1};
    second.client_id = 1;
    scheduler_add_entry(scheduler, &first);
    assert_ptr_equal(run_next_slice(scheduler), &first);
    scheduler_remove_entry(scheduler, &first);
    scheduler_add_entry(scheduler, &second);
    assert_null(run_next_slice(scheduler));
    scheduler_add_entry(scheduler, &small);
    assert_ptr_equal(run_next_slice(scheduler), &small);
    finish_entry(scheduler, &small);
    finish_entry(scheduler, &first);
    assert_ptr_equal(run_next_slice(scheduler), &second);
    finish_entry(scheduler, &second);
    scheduler_destroy(scheduler);
}

static void test_watchdog_expires_without_heartbeat(G_GNUC_UNUSED void **state)
{
    for (int is_software = 0; is_software < 2; is_software++) {
        struct watchdog watchdog = {0};
        watchdog_record_heartbeat(&watchdog, is_software, 1e6);
        assert_false(watchdog_is_expired(&watchdog, is_software, 1e6 + 10e3));
        assert_true(watchdog_is_expired(&watchdog, is_software, 1e6 + 20e3));
        watchdog.cpu_ms = watchdog.cpu_ms - 30e3; /* simulates 30 s of process CPU time */
        assert_int_equal(watchdog_is_expired(&watchdog, is_software, 1e6 + 20e3), !is_software);
        assert_true(watchdog_is_expired(&watchdog, is_software, 1e6 + 310e3));
        watchdog_disarm(&watchdog);
        assert_false(watchdog_is_expired(&watchdog, is_software, 1e9));
        watchdog_arm(&watchdog, is_software, 1e9);
        watchdog_arm(&watchdog, is_software, 1e9 + 10e3);
        assert_true(watchdog_is_expired(&watchdog, is_software, 1e9 + 20e3));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scheduler_divides_time_equally_among_clients),
        cmocka_unit_test(test_live_job_has_priority_over_batch),
        cmocka_unit_test(test_batch_class_gets_minimum_time_fraction),
        cmocka_unit_test(test_long_slices_are_not_backfilled_between_frames),
        cmocka_unit_test(test_live_job_waits_for_one_long_slice_on_a_batching_gpu),
        cmocka_unit_test(test_queue_alternates_smallest_and_oldest_job),
        cmocka_unit_test(test_long_jobs_leave_memory_for_other_jobs),
        cmocka_unit_test(test_oversized_jobs_run_one_at_a_time),
        cmocka_unit_test(test_watchdog_expires_without_heartbeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
