/* Runs clients' CPU-bound work on one low-priority thread per core, so that it delays neither the event loop
 * nor the encoders. A task is a parallel loop over chunks. Clients get equal time, and the tasks of one
 * client take turns. All functions, and all callbacks but `run_chunk`, run on the event loop. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

/* Zero-initialize it and set the inputs. It must stay valid until `on_done`, which may free or resubmit it.
 */
struct worker_task {
    /* Inputs. */
    void *owner;
    uint64_t client_id; /* the client that is charged the time */
    size_t chunk_count; /* at least 1 */
    /* Runs once for each index, on any number of threads at once. A chunk is never preempted, so it should
     * take a few milliseconds. */
    void (*run_chunk)(struct worker_task *task, size_t chunk_index);
    void (*on_progress)(struct worker_task *task, double fraction); /* optional; at most 4 times a second */
    /* Runs exactly once, even after cancellation, when no chunk is running. */
    void (*on_done)(struct worker_task *task);

    atomic_bool canceled; /* `run_chunk` may poll it to return early */

    /* Private to the pool. */
    struct worker_client *client; /* NULL once every chunk has been started */
    size_t started_count, finished_count;
    GList client_link, pool_link;
};

/* A `thread_count` of 0 selects one per core. The threads start with the first task. */
struct worker_pool *worker_pool_create(uv_loop_t *loop, unsigned thread_count);
/* Cancels all tasks, joins the threads, and runs the remaining `on_done` callbacks before it returns. */
void worker_pool_destroy(struct worker_pool *pool);

/* No callback on the event loop runs before these return. */
void worker_pool_submit_task(struct worker_pool *pool, struct worker_task *task);
/* Skips the chunks that have not started. Valid until `on_done`. */
void worker_pool_cancel_task(struct worker_pool *pool, struct worker_task *task);

/* Gives the calling thread, which does a client's work outside the pool, the workers' priority. */
void worker_pool_lower_thread_priority(void);
