#include "server/analysis/task.h"

#include "server/analysis/sun_set_cache.h"

#define MAX_TASKS 2048

struct analysis_runner {
    uv_async_t wakeup;
    struct worker_pool *workers;
    struct bvh_cache *bvh_cache;
    struct sun_set_cache *sun_set_cache;
    GQueue tasks;          /* event loop only */
    pthread_mutex_t mutex; /* guards each task's `state` */
};

static void set_state(struct analysis_task *task, int state)
{
    pthread_mutex_lock(&task->runner->mutex);
    task->state = state;
    pthread_cond_signal(&task->loop_ended);
    pthread_mutex_unlock(&task->runner->mutex);
}

static int get_state(struct analysis_task *task)
{
    pthread_mutex_lock(&task->runner->mutex);
    int state = task->state;
    pthread_mutex_unlock(&task->runner->mutex);
    return state;
}

static void finish_task(struct analysis_task *task)
{
    pthread_join(task->thread, NULL);
    pthread_cond_destroy(&task->loop_ended);
    g_queue_unlink(&task->runner->tasks, &task->runner_link);
    task->on_done(task);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct analysis_runner *runner = wakeup->data;
    for (GList *link = runner->tasks.head, *next; link; link = next) {
        next = link->next;
        struct analysis_task *task = link->data;
        int state = get_state(task);
        if (state == TASK_FINISHED) {
            finish_task(task);
        } else if (state == TASK_LOOP_REQUESTED) {
            set_state(task, TASK_LOOP_SUBMITTED);
            worker_pool_submit_task(runner->workers, &task->loop);
        }
    }
}

struct analysis_runner *analysis_runner_create(uv_loop_t *loop, struct worker_pool *workers,
                                               uint64_t bvh_bytes)
{
    struct analysis_runner *runner = g_new0(struct analysis_runner, 1);
    runner->workers = workers;
    runner->bvh_cache = bvh_cache_create(bvh_bytes);
    runner->sun_set_cache = sun_set_cache_create();
    pthread_mutex_init(&runner->mutex, NULL);
    uv_async_init(loop, &runner->wakeup, on_wakeup);
    runner->wakeup.data = runner;
    return runner;
}

static void on_wakeup_closed(uv_handle_t *handle)
{
    g_free(handle->data);
}

void analysis_runner_destroy(struct analysis_runner *runner)
{
    while (runner->tasks.head)
        finish_task(runner->tasks.head->data);
    bvh_cache_destroy(runner->bvh_cache);
    sun_set_cache_destroy(runner->sun_set_cache);
    pthread_mutex_destroy(&runner->mutex);
    uv_close((uv_handle_t *)&runner->wakeup, on_wakeup_closed);
}

static void *run_task(void *argument)
{
    struct analysis_task *task = argument;
    worker_pool_lower_thread_priority();
    task->run(task);
    set_state(task, TASK_FINISHED);
    uv_async_send(&task->runner->wakeup);
    return NULL;
}

bool analysis_runner_start_task(struct analysis_runner *runner, struct analysis_task *task,
                                struct error *error)
{
    task->runner = runner;
    task->bvh_cache = runner->bvh_cache;
    task->sun_set_cache = runner->sun_set_cache;
    task->runner_link = (GList){.data = task};
    analysis_task_set_progress_range(task, 0, 1);
    pthread_cond_init(&task->loop_ended, NULL);
    if (runner->tasks.length >= MAX_TASKS || pthread_create(&task->thread, NULL, run_task, task) != 0) {
        pthread_cond_destroy(&task->loop_ended);
        return error_set(error, ERROR_BUSY,
                         "the server is running %u analyses and cannot start another; retry",
                         runner->tasks.length);
    }
    g_queue_push_tail_link(&runner->tasks, &task->runner_link);
    return true;
}

void analysis_task_cancel(struct analysis_task *task)
{
    pthread_mutex_lock(&task->runner->mutex);
    task->canceled = true;
    bool is_submitted = task->state == TASK_LOOP_SUBMITTED;
    if (task->state == TASK_LOOP_REQUESTED) {
        task->state = TASK_RUNNING;
        pthread_cond_signal(&task->loop_ended);
    }
    pthread_mutex_unlock(&task->runner->mutex);
    if (is_submitted)
        worker_pool_cancel_task(task->runner->workers, &task->loop);
}

static void run_chunk(struct worker_task *loop, size_t chunk_index)
{
    struct analysis_task *task = loop->owner;
    size_t first = 1 + chunk_index * task->chunk_size;
    task->loop_function(task->loop_context, first, MIN(first + task->chunk_size, task->item_count));
}

static void on_loop_progress(struct worker_task *loop, double fraction)
{
    struct analysis_task *task = loop->owner;
    const double *range = task->progress_range;
    task->reported_progress = MAX(task->reported_progress, range[0] + fraction * (range[1] - range[0]));
    if (task->on_progress)
        task->on_progress(task, task->reported_progress);
}

static void on_loop_done(struct worker_task *loop)
{
    set_state(loop->owner, TASK_RUNNING);
}

bool analysis_task_run_loop(struct analysis_task *task, size_t item_count, size_t chunk_size,
                            analysis_range_function *function, void *context)
{
    /* The first item usually builds the BVH that the others need. Running it here keeps the workers free for
     * other clients meanwhile. */
    chunk_size = MAX(chunk_size, 1);
    if (item_count > 0 && !task->canceled)
        function(context, 0, item_count > chunk_size ? 1 : item_count);

    pthread_mutex_lock(&task->runner->mutex);
    if (item_count > chunk_size && !task->canceled) {
        task->loop_function = function;
        task->loop_context = context;
        task->item_count = item_count;
        task->chunk_size = chunk_size;
        task->loop = (struct worker_task){.owner = task,
                                          .client_id = task->client_id,
                                          .chunk_count = (item_count - 2) / chunk_size + 1,
                                          .run_chunk = run_chunk,
                                          .on_progress = on_loop_progress,
                                          .on_done = on_loop_done};
        task->state = TASK_LOOP_REQUESTED;
        uv_async_send(&task->runner->wakeup);
        while (task->state != TASK_RUNNING)
            pthread_cond_wait(&task->loop_ended, &task->runner->mutex);
    }
    pthread_mutex_unlock(&task->runner->mutex);
    return !task->canceled || error_set(&task->error, ERROR_CANCELLED, "the request was cancelled");
}

void analysis_task_set_progress_range(struct analysis_task *task, double start, double end)
{
    task->progress_range[0] = start;
    task->progress_range[1] = end;
}
