#include "server/import/preprocess/parallel_for.h"

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

#define MAX_THREADS 64

struct parallel_loop {
    void (*body)(void *context, size_t index);
    void *context;
    size_t count, started, finished;
    uv_cond_t done;
};

/* The worker threads run until the process exits. */
static struct {
    uv_mutex_t lock;
    uv_cond_t work_available;
    GQueue pending_loops; /* loops with unclaimed indices, innermost first */
    size_t thread_count;
} pool;

/* Claims and runs the loop's next chunk. The caller holds pool.lock, which is released during the calls. */
static void run_next_chunk(struct parallel_loop *loop)
{
    size_t first = loop->started;
    size_t chunk_size = 1 + loop->count / (pool.thread_count * 256);
    size_t end = loop->started = MIN(first + chunk_size, loop->count);
    if (end == loop->count)
        g_queue_remove(&pool.pending_loops, loop);
    uv_mutex_unlock(&pool.lock);
    for (size_t i = first; i < end; i++)
        loop->body(loop->context, i);
    uv_mutex_lock(&pool.lock);
    loop->finished += end - first;
    if (loop->finished == loop->count)
        uv_cond_signal(&loop->done);
}

static void run_worker(G_GNUC_UNUSED void *unused)
{
    uv_mutex_lock(&pool.lock);
    while (true) {
        if (g_queue_is_empty(&pool.pending_loops))
            uv_cond_wait(&pool.work_available, &pool.lock);
        else
            run_next_chunk(g_queue_peek_head(&pool.pending_loops));
    }
}

static void start_pool(void)
{
    uv_mutex_init(&pool.lock);
    uv_cond_init(&pool.work_available);
    pool.thread_count =
        MIN(pool.thread_count > 0 ? pool.thread_count : uv_available_parallelism(), MAX_THREADS);
    /* Calling threads also run chunks, so a failure to create a worker only reduces parallelism. */
    for (size_t i = 1; i < pool.thread_count; i++)
        uv_thread_create(&(uv_thread_t){0}, run_worker, NULL);
}

void parallel_for_set_thread_count(size_t count)
{
    pool.thread_count = count;
}

void parallel_for(size_t count, void (*body)(void *context, size_t index), void *context)
{
    if (count <= 1) {
        if (count == 1)
            body(context, 0);
        return;
    }
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_pool);

    struct parallel_loop loop = {.body = body, .context = context, .count = count};
    uv_cond_init(&loop.done);
    uv_mutex_lock(&pool.lock);
    g_queue_push_head(&pool.pending_loops, &loop);
    uv_cond_broadcast(&pool.work_available);
    while (loop.started < count)
        run_next_chunk(&loop);
    while (loop.finished < count)
        uv_cond_wait(&loop.done, &pool.lock);
    uv_mutex_unlock(&pool.lock);
    uv_cond_destroy(&loop.done);
}
