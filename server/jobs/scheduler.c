#include "server/jobs/scheduler.h"

#include <math.h>

#include "common/base/limits.h"

/* A started job keeps its memory until it ends, so jobs of different durations have separate pools, and a
 * short one never waits for a long one. */
enum job_memory_pool { POOL_LIVE, POOL_SHORT, POOL_MEDIUM, POOL_LONG, POOL_COUNT };
#define MIN_JOB_BYTES MIB /* bounds the number of started jobs */
#define MEDIUM_JOB_MAX_PASSES 1024
#define HUGE_PIXELS (4096.0 * 2304.0)

/* Under live load, a batch slice of duration t is due every BATCH_PERIOD * t. */
#define BATCH_PERIOD 8
/* Estimated GPU time at which a batch is full, and at which no batch is queued behind the pending ones. */
#define MAX_BATCH_MS 3.0
#define MAX_QUEUED_MS (2 * MAX_BATCH_MS)
/* Within this time of a live slice another is likely. A batch slice that is not due is then backfill, which
 * has the lower limits below. */
#define LIVE_ACTIVITY_WINDOW_MS 60.0
#define MAX_BACKFILL_BATCH_MS 1.5
#define MAX_BACKFILL_QUEUED_MS 2.0
#define MAX_BACKFILL_DELAY_MS 10.0 /* the queued work, including the backfill slice */
#define DEFAULT_LONG_SLICE_MS 4.0

struct client_queue {
    uint64_t client_id;
    bool live;
    double virtual_finish_ms;     /* in the virtual time of its priority class */
    double slice_ms, pixel_count; /* of the last measured slice and its job */
    GQueue entries;               /* oldest first */
    int pending_slice_count;
    bool oldest_next;
};

struct priority_class {
    GPtrArray *client_queues;
    double virtual_time_ms; /* virtual start time of the last granted slice; new clients start here */
    double slice_ms;
};

struct scheduler {
    struct priority_class batch, live;
    double batch_due_at, live_completed_at;
    size_t entry_count;
    int pending_slice_count;
    double pending_ms; /* the estimates of the slices that are granted and not complete */
    struct {
        double estimate_ms;
        bool has_live_slice;
    } open_batch;
    struct budget_pool *pools[POOL_COUNT];
};

struct scheduler *scheduler_create(uint64_t memory_bytes)
{
    struct scheduler *scheduler = g_new0(struct scheduler, 1);
    scheduler->batch =
        (struct priority_class){.client_queues = g_ptr_array_new_with_free_func(g_free), .slice_ms = 1};
    scheduler->live =
        (struct priority_class){.client_queues = g_ptr_array_new_with_free_func(g_free), .slice_ms = 1};
    scheduler->live_completed_at = -INFINITY;
    for (int pool = 0; pool < POOL_COUNT; pool++)
        scheduler->pools[pool] = budget_create_pool(memory_bytes / POOL_COUNT, BUDGET_KEEP_HEADROOM);
    return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
    g_ptr_array_unref(scheduler->batch.client_queues);
    g_ptr_array_unref(scheduler->live.client_queues);
    for (int pool = 0; pool < POOL_COUNT; pool++)
        budget_destroy_pool(scheduler->pools[pool]);
    g_free(scheduler);
}

static struct priority_class *get_priority_class(struct scheduler *scheduler, bool live)
{
    return live ? &scheduler->live : &scheduler->batch;
}

static bool is_queue_idle(const struct client_queue *client_queue)
{
    return client_queue->entries.length == 0 && client_queue->pending_slice_count == 0;
}

/* An idle queue is kept only while other queues have work and its finish time is ahead of virtual time. */
static void remove_idle_queues(struct priority_class *priority_class)
{
    bool contended = false;
    for (guint i = 0; i < priority_class->client_queues->len && !contended; i++)
        contended = !is_queue_idle(priority_class->client_queues->pdata[i]);
    for (guint i = priority_class->client_queues->len; i-- > 0;) {
        const struct client_queue *client_queue = priority_class->client_queues->pdata[i];
        if (is_queue_idle(client_queue) &&
            (!contended || client_queue->virtual_finish_ms <= priority_class->virtual_time_ms))
            g_ptr_array_remove_index(priority_class->client_queues, i);
    }
}

static struct client_queue *get_or_create_queue(struct priority_class *priority_class,
                                                const struct scheduler_entry *entry)
{
    for (guint i = 0; i < priority_class->client_queues->len; i++) {
        struct client_queue *client_queue = priority_class->client_queues->pdata[i];
        if (client_queue->client_id == entry->client_id)
            return client_queue;
    }
    struct client_queue *client_queue = g_new(struct client_queue, 1);
    *client_queue = (struct client_queue){
        .client_id = entry->client_id, .live = entry->live, .slice_ms = priority_class->slice_ms};
    g_ptr_array_add(priority_class->client_queues, client_queue);
    return client_queue;
}

void scheduler_add_entry(struct scheduler *scheduler, struct scheduler_entry *entry)
{
    struct priority_class *priority_class = get_priority_class(scheduler, entry->live);
    remove_idle_queues(priority_class);
    entry->client_queue = get_or_create_queue(priority_class, entry);
    entry->queue_link.data = entry;
    g_queue_push_tail_link(&entry->client_queue->entries, &entry->queue_link);
    scheduler->entry_count++;
}

void scheduler_remove_entry(struct scheduler *scheduler, struct scheduler_entry *entry)
{
    if (!entry->client_queue)
        return;
    g_queue_unlink(&entry->client_queue->entries, &entry->queue_link);
    entry->client_queue = NULL;
    scheduler->entry_count--;
}

bool scheduler_has_work(const struct scheduler *scheduler)
{
    return scheduler->entry_count > 0;
}

static struct budget_pool *get_memory_pool(const struct scheduler *scheduler,
                                           const struct scheduler_entry *entry)
{
    if (entry->live)
        return scheduler->pools[POOL_LIVE];
    if (entry->pass_count <= SHORT_JOB_MAX_PASSES)
        return scheduler->pools[POOL_SHORT];
    return scheduler->pools[entry->pass_count <= MEDIUM_JOB_MAX_PASSES ? POOL_MEDIUM : POOL_LONG];
}

/* A job of any size can run, but only one at a time if it exceeds the pool. */
static uint64_t get_claim_bytes(const struct budget_pool *pool, const struct scheduler_entry *entry)
{
    return CLAMP(entry->memory_bytes, MIN_JOB_BYTES, budget_get_max_claim(pool));
}

/* Queues the claim of a client that holds nothing, so that the other clients leave room for it. */
static bool check_memory(const struct scheduler *scheduler, struct scheduler_entry *entry)
{
    if (entry->memory_claim.account)
        return entry->memory_claim.granted;
    struct budget_pool *pool = get_memory_pool(scheduler, entry);
    uint64_t bytes = get_claim_bytes(pool, entry);
    if (budget_can_acquire(pool, entry->client_id, bytes))
        return true;
    if (budget_get_client_usage(pool, entry->client_id) == 0 &&
        budget_count_client_waiting(pool, entry->client_id) == 0)
        budget_enqueue(pool, &entry->memory_claim, entry->client_id, bytes);
    return false;
}

/* Alternates between a client's smallest and oldest runnable jobs: equal jobs run in FIFO order, small jobs
 * have low latency, and none starves. */
static struct scheduler_entry *select_client_entry(const struct scheduler *scheduler,
                                                   const struct client_queue *client_queue)
{
    struct scheduler_entry *best = NULL;
    for (GList *link = client_queue->entries.head; link; link = link->next) {
        struct scheduler_entry *entry = link->data;
        if (!check_memory(scheduler, entry))
            continue;
        if (client_queue->oldest_next)
            return entry;
        if (!best || entry->pixel_count * entry->pass_count < best->pixel_count * best->pass_count)
            best = entry;
    }
    return best;
}

static struct scheduler_entry *select_class_entry(const struct scheduler *scheduler,
                                                  const struct priority_class *priority_class)
{
    struct scheduler_entry *best = NULL;
    for (guint i = 0; i < priority_class->client_queues->len; i++) {
        const struct client_queue *client_queue = priority_class->client_queues->pdata[i];
        if (best && client_queue->virtual_finish_ms >= best->client_queue->virtual_finish_ms)
            continue;
        struct scheduler_entry *entry = select_client_entry(scheduler, client_queue);
        if (entry)
            best = entry;
    }
    return best;
}

static bool is_live_job_expected(const struct scheduler *scheduler, double now_ms)
{
    return now_ms - scheduler->live_completed_at < LIVE_ACTIVITY_WINDOW_MS;
}

static double estimate_slice_ms(const struct scheduler *scheduler, const struct scheduler_entry *entry,
                                double now_ms)
{
    if (entry->slice_ms > 0)
        return entry->slice_ms;
    /* Overestimate an unmeasured job that is long, or that a live job may wait for and that is larger than
     * its client's last, so that it cannot fill the GPU's queue. */
    bool has_many_slices = entry->pass_count > 1 || entry->pixel_count > HUGE_PIXELS;
    bool may_delay_live_job = !entry->live && is_live_job_expected(scheduler, now_ms) &&
                              entry->pixel_count > entry->client_queue->pixel_count;
    return fmax(entry->client_queue->slice_ms,
                has_many_slices || may_delay_live_job ? DEFAULT_LONG_SLICE_MS : 0);
}

/* A live slice waits for all that is queued, and for the rest of its own batch. */
static bool can_backfill(const struct scheduler *scheduler, double estimate_ms)
{
    double open_ms = scheduler->open_batch.estimate_ms;
    return !scheduler->open_batch.has_live_slice &&
           scheduler->pending_ms - open_ms < MAX_BACKFILL_QUEUED_MS &&
           (open_ms == 0 || open_ms + estimate_ms <= MAX_BACKFILL_BATCH_MS) &&
           scheduler->pending_ms + estimate_ms <= MAX_BACKFILL_DELAY_MS;
}

static struct scheduler_entry *select_entry(const struct scheduler *scheduler, double now_ms)
{
    if (scheduler->open_batch.estimate_ms >= MAX_BATCH_MS)
        return NULL;
    struct scheduler_entry *batch = select_class_entry(scheduler, &scheduler->batch);
    if (batch && now_ms >= scheduler->batch_due_at)
        return batch;
    struct scheduler_entry *live = select_class_entry(scheduler, &scheduler->live);
    if (live || !batch)
        return live;
    bool is_backfill = scheduler->open_batch.has_live_slice || is_live_job_expected(scheduler, now_ms);
    return !is_backfill || can_backfill(scheduler, estimate_slice_ms(scheduler, batch, now_ms)) ? batch
                                                                                                : NULL;
}

bool scheduler_has_gpu_capacity(const struct scheduler *scheduler)
{
    return scheduler->pending_ms < MAX_QUEUED_MS;
}

void scheduler_begin_batch(struct scheduler *scheduler)
{
    scheduler->open_batch.estimate_ms = 0;
    scheduler->open_batch.has_live_slice = false;
}

/* Backfill counts toward the batch class's guaranteed time, but by at most LIVE_ACTIVITY_WINDOW_MS ahead. */
static void postpone_batch_class(struct scheduler *scheduler, double now_ms, double estimate_ms)
{
    scheduler->batch_due_at =
        CLAMP(scheduler->batch_due_at, now_ms, now_ms + LIVE_ACTIVITY_WINDOW_MS) + BATCH_PERIOD * estimate_ms;
}

struct scheduler_entry *scheduler_grant_slice(struct scheduler *scheduler, double now_ms,
                                              struct time_slice *time_slice)
{
    for (int pool = 0; pool < POOL_COUNT; pool++)
        while (budget_grant_next(scheduler->pools[pool]))
            continue;
    struct scheduler_entry *entry = select_entry(scheduler, now_ms);
    if (!entry)
        return NULL;
    struct budget_pool *pool = get_memory_pool(scheduler, entry);
    budget_charge(pool, &entry->memory_claim, entry->client_id, get_claim_bytes(pool, entry));
    struct client_queue *client_queue = entry->client_queue;
    struct priority_class *priority_class = get_priority_class(scheduler, client_queue->live);
    *time_slice = (struct time_slice){.client_queue = client_queue,
                                      .estimate_ms = estimate_slice_ms(scheduler, entry, now_ms)};
    priority_class->virtual_time_ms = fmax(priority_class->virtual_time_ms, client_queue->virtual_finish_ms);
    client_queue->virtual_finish_ms = priority_class->virtual_time_ms + time_slice->estimate_ms;
    client_queue->pending_slice_count++;
    client_queue->oldest_next = !client_queue->oldest_next;
    scheduler->pending_slice_count++;
    scheduler->pending_ms += time_slice->estimate_ms;
    scheduler->open_batch.estimate_ms += time_slice->estimate_ms;
    scheduler->open_batch.has_live_slice |= client_queue->live;
    if (!client_queue->live)
        postpone_batch_class(scheduler, now_ms, time_slice->estimate_ms);
    return entry;
}

void scheduler_complete_slice(struct scheduler *scheduler, const struct time_slice *time_slice,
                              struct scheduler_entry *entry, double cost_ms, double now_ms)
{
    struct client_queue *client_queue = time_slice->client_queue;
    client_queue->virtual_finish_ms += cost_ms - time_slice->estimate_ms;
    client_queue->pending_slice_count--;
    scheduler->pending_ms =
        --scheduler->pending_slice_count ? scheduler->pending_ms - time_slice->estimate_ms : 0;
    if (client_queue->live)
        scheduler->live_completed_at = now_ms;
    else
        scheduler->batch_due_at += BATCH_PERIOD * (cost_ms - time_slice->estimate_ms);
    if (entry) {
        struct priority_class *priority_class = get_priority_class(scheduler, client_queue->live);
        entry->slice_ms = client_queue->slice_ms = cost_ms;
        client_queue->pixel_count = entry->pixel_count;
        priority_class->slice_ms += (cost_ms - priority_class->slice_ms) / 4;
    }
}

void scheduler_release_memory(struct scheduler_entry *entry)
{
    budget_release(&entry->memory_claim);
}

size_t scheduler_get_reserved_bytes(const struct scheduler *scheduler)
{
    size_t bytes = 0;
    for (int pool = 0; pool < POOL_COUNT; pool++)
        bytes += budget_get_used(scheduler->pools[pool]);
    return bytes;
}
