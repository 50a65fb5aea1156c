/* Runs an analysis as sequential code on a thread of its own. Its parallel loops run on the worker pool,
 * which shares the cores fairly among clients. */
#pragma once

#include <pthread.h>

#include "common/base/shared_buffer.h"
#include "common/view/view.h"
#include "server/budget/worker_pool.h"
#include "server/raytrace/bvh_cache.h"

typedef void analysis_range_function(void *context, size_t first, size_t end);

struct analysis_task {
    /* Inputs. */
    void *owner;
    uint64_t client_id;
    const struct scene *scene; /* must stay valid until `on_done`; may be NULL */
    const char *data_directory;
    void (*run)(struct analysis_task *task); /* on the task's thread; sets `error` if it fails */
    void (*on_progress)(struct analysis_task *task, double fraction); /* optional */
    void (*on_done)(struct analysis_task *task); /* runs once, even after cancellation; may free the task */

    /* For `run`. */
    struct bvh_cache *bvh_cache;
    struct sun_set_cache *sun_set_cache;
    struct error error;

    /* Private. */
    struct analysis_runner *runner;
    GList runner_link;
    pthread_t thread;
    pthread_cond_t loop_ended;
    atomic_bool canceled;
    enum { TASK_RUNNING, TASK_LOOP_REQUESTED, TASK_LOOP_SUBMITTED, TASK_FINISHED } state;
    struct worker_task loop;
    analysis_range_function *loop_function;
    void *loop_context;
    size_t item_count, chunk_size;
    double progress_range[2], reported_progress;
};

/* These four run on the event loop, as do the task's callbacks. `bvh_bytes` bounds the BVH cache. */
struct analysis_runner *analysis_runner_create(uv_loop_t *loop, struct worker_pool *workers,
                                               uint64_t bvh_bytes);
/* Call after worker_pool_destroy, with every task canceled. Joins their threads and runs `on_done`. */
void analysis_runner_destroy(struct analysis_runner *runner);
/* On failure no callback runs. */
bool analysis_runner_start_task(struct analysis_runner *runner, struct analysis_task *task,
                                struct error *error);
void analysis_task_cancel(struct analysis_task *task);

/* Calls `function` in parallel on ranges of up to `chunk_size` items that cover [0, item_count), and blocks.
 * A range should take a few milliseconds. Fails with ERROR_CANCELLED. */
bool analysis_task_run_loop(struct analysis_task *task, size_t item_count, size_t chunk_size,
                            analysis_range_function *function, void *context);
/* Sets the part of the task, from 0 to 1, that the following loops represent. */
void analysis_task_set_progress_range(struct analysis_task *task, double start, double end);
