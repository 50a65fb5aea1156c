#include "server/budget/worker_pool.h"

#include <sys/resource.h>
#include <unistd.h>

enum { WORKER_NICENESS = 10, PROGRESS_INTERVAL_MS = 250 };

/* Exists while the client has a task with chunks to start, or a running chunk. */
struct worker_client {
    uint64_t client_id;
    uint64_t virtual_time_ns; /* charged when a chunk finishes */
    unsigned running_count;
    GQueue tasks; /* with chunks to start, in round-robin order */
    GList pool_link;
};

struct worker_pool {
    uv_async_t wakeup;
    uv_timer_t progress_timer;
    int open_handle_count;
    GQueue tasks; /* submitted, and `on_done` has not run; event loop only */
    uv_thread_t *threads;
    unsigned thread_count;

    uv_mutex_t lock; /* guards the following, the clients, and the tasks' private fields but `pool_link` */
    uv_cond_t has_work;
    GQueue clients, finished_tasks;
    uint64_t virtual_time_ns; /* the least of the clients' at the last dispatch; a new client starts here */
    bool stopping;
};

/* Selects the client with the fewest running chunks, then with the least time used. */
static struct worker_client *select_client(struct worker_pool *pool)
{
    struct worker_client *best = NULL;
    uint64_t min_time_ns = UINT64_MAX;
    for (GList *link = pool->clients.head; link; link = link->next) {
        struct worker_client *client = link->data;
        if (client->tasks.length == 0)
            continue;
        min_time_ns = MIN(min_time_ns, client->virtual_time_ns);
        if (!best || client->running_count < best->running_count ||
            (client->running_count == best->running_count && client->virtual_time_ns < best->virtual_time_ns))
            best = client;
    }
    if (best)
        pool->virtual_time_ns = min_time_ns;
    return best;
}

static void free_client_if_idle(struct worker_pool *pool, struct worker_client *client)
{
    if (client->tasks.length > 0 || client->running_count > 0)
        return;
    g_queue_unlink(&pool->clients, &client->pool_link);
    g_free(client);
}

static void report_if_finished(struct worker_pool *pool, struct worker_task *task)
{
    if (task->client || task->finished_count < task->started_count)
        return;
    g_queue_push_tail_link(&pool->finished_tasks, &task->client_link);
    uv_async_send(&pool->wakeup);
}

/* Called with the lock held, which it releases while the chunk runs. */
static void run_next_chunk(struct worker_pool *pool, struct worker_client *client)
{
    struct worker_task *task = g_queue_pop_head_link(&client->tasks)->data;
    size_t chunk_index = task->started_count++;
    if (task->started_count < task->chunk_count)
        g_queue_push_tail_link(&client->tasks, &task->client_link);
    else
        task->client = NULL;
    client->running_count++;
    uv_mutex_unlock(&pool->lock);

    uint64_t start_ns = uv_hrtime();
    task->run_chunk(task, chunk_index);
    uint64_t elapsed_ns = uv_hrtime() - start_ns;

    uv_mutex_lock(&pool->lock);
    client->virtual_time_ns += elapsed_ns;
    client->running_count--;
    free_client_if_idle(pool, client);
    task->finished_count++;
    report_if_finished(pool, task);
}

void worker_pool_lower_thread_priority(void)
{
    /* On Linux, niceness is a property of the thread. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + WORKER_NICENESS);
}

static void run_worker(void *data)
{
    struct worker_pool *pool = data;
    worker_pool_lower_thread_priority();
    uv_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        struct worker_client *client = select_client(pool);
        if (client)
            run_next_chunk(pool, client);
        else
            uv_cond_wait(&pool->has_work, &pool->lock);
    }
    uv_mutex_unlock(&pool->lock);
}

static void finish_tasks(struct worker_pool *pool)
{
    uv_mutex_lock(&pool->lock);
    GQueue finished_tasks = pool->finished_tasks;
    g_queue_init(&pool->finished_tasks);
    uv_mutex_unlock(&pool->lock);
    for (GList *link; (link = g_queue_pop_head_link(&finished_tasks));) {
        struct worker_task *task = link->data;
        g_queue_unlink(&pool->tasks, &task->pool_link);
        task->on_done(task);
    }
    if (pool->tasks.length == 0)
        uv_timer_stop(&pool->progress_timer);
}

static void on_wakeup(uv_async_t *wakeup)
{
    finish_tasks(wakeup->data);
}

static void on_progress_timer(uv_timer_t *timer)
{
    struct worker_pool *pool = timer->data;
    for (GList *link = pool->tasks.head; link; link = link->next) {
        struct worker_task *task = link->data;
        uv_mutex_lock(&pool->lock);
        double fraction = (double)task->finished_count / (double)task->chunk_count;
        uv_mutex_unlock(&pool->lock);
        if (task->on_progress && !task->canceled)
            task->on_progress(task, fraction);
    }
}

struct worker_pool *worker_pool_create(uv_loop_t *loop, unsigned thread_count)
{
    struct worker_pool *pool = g_new0(struct worker_pool, 1);
    pool->thread_count = thread_count ? thread_count : uv_available_parallelism();
    if (uv_mutex_init(&pool->lock) || uv_cond_init(&pool->has_work) ||
        uv_async_init(loop, &pool->wakeup, on_wakeup) || uv_timer_init(loop, &pool->progress_timer))
        g_error("cannot create the worker pool");
    pool->wakeup.data = pool->progress_timer.data = pool;
    pool->open_handle_count = 2;
    return pool;
}

static void start_threads(struct worker_pool *pool)
{
    pool->threads = g_new(uv_thread_t, pool->thread_count);
    for (unsigned i = 0; i < pool->thread_count; i++)
        if (uv_thread_create(&pool->threads[i], run_worker, pool))
            g_error("cannot start worker thread %u of %u", i + 1, pool->thread_count);
}

static struct worker_client *get_or_create_client(struct worker_pool *pool, uint64_t client_id)
{
    for (GList *link = pool->clients.head; link; link = link->next)
        if (((struct worker_client *)link->data)->client_id == client_id)
            return link->data;
    struct worker_client *client = g_new(struct worker_client, 1);
    *client = (struct worker_client){
        .client_id = client_id, .virtual_time_ns = pool->virtual_time_ns, .pool_link.data = client};
    g_queue_push_tail_link(&pool->clients, &client->pool_link);
    return client;
}

void worker_pool_submit_task(struct worker_pool *pool, struct worker_task *task)
{
    g_assert(task->chunk_count > 0);
    if (!pool->threads)
        start_threads(pool);
    task->canceled = false;
    task->started_count = task->finished_count = 0;
    task->client_link = task->pool_link = (GList){.data = task};
    g_queue_push_tail_link(&pool->tasks, &task->pool_link);
    if (!uv_is_active((uv_handle_t *)&pool->progress_timer))
        uv_timer_start(&pool->progress_timer, on_progress_timer, PROGRESS_INTERVAL_MS, PROGRESS_INTERVAL_MS);

    uv_mutex_lock(&pool->lock);
    task->client = get_or_create_client(pool, task->client_id);
    g_queue_push_tail_link(&task->client->tasks, &task->client_link);
    if (task->chunk_count > 1)
        uv_cond_broadcast(&pool->has_work);
    else
        uv_cond_signal(&pool->has_work);
    uv_mutex_unlock(&pool->lock);
}

void worker_pool_cancel_task(struct worker_pool *pool, struct worker_task *task)
{
    task->canceled = true;
    uv_mutex_lock(&pool->lock);
    struct worker_client *client = g_steal_pointer(&task->client);
    if (client) {
        g_queue_unlink(&client->tasks, &task->client_link);
        free_client_if_idle(pool, client);
        report_if_finished(pool, task);
    }
    uv_mutex_unlock(&pool->lock);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct worker_pool *pool = handle->data;
    if (--pool->open_handle_count > 0)
        return;
    uv_cond_destroy(&pool->has_work);
    uv_mutex_destroy(&pool->lock);
    g_free(pool->threads);
    g_free(pool);
}

static void cancel_all_tasks(struct worker_pool *pool)
{
    for (GList *link = pool->tasks.head; link; link = link->next)
        worker_pool_cancel_task(pool, link->data);
}

void worker_pool_destroy(struct worker_pool *pool)
{
    cancel_all_tasks(pool);
    uv_mutex_lock(&pool->lock);
    pool->stopping = true;
    uv_cond_broadcast(&pool->has_work);
    uv_mutex_unlock(&pool->lock);
    for (unsigned i = 0; pool->threads && i < pool->thread_count; i++)
        uv_thread_join(&pool->threads[i]);
    while (pool->tasks.length > 0) { /* an `on_done` may submit another task */
        cancel_all_tasks(pool);
        finish_tasks(pool);
    }
    uv_close((uv_handle_t *)&pool->wakeup, on_handle_closed);
    uv_close((uv_handle_t *)&pool->progress_timer, on_handle_closed);
}
