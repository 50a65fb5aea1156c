#include "server/jobs/render_queue.h"

#include "server/jobs/clock.h"
#include "server/jobs/render_thread.h"
#include "server/jobs/residency.h"
#include "server/registry/scene_registry.h"

#define MAX_UNUSED_SCENES 16

struct render_queue {
    struct render_queue_options options;
    struct job_metrics metrics;
    struct render_thread_shared shared;
    uv_thread_t thread;
    uv_async_t wakeup;
    bool ready;
    GQueue residents; /* most recently used first */
    size_t job_count;
};

static void post_command(struct render_queue *queue, enum thread_message_kind kind, void *target)
{
    message_queue_post(&queue->shared.commands, (struct thread_message){.kind = kind, .target = target});
}

static struct resident_scene *acquire_resident(struct render_queue *queue, const struct scene *scene)
{
    struct resident_scene *resident = NULL;
    for (GList *link = queue->residents.head; link && !resident; link = link->next) {
        struct resident_scene *candidate = link->data;
        if (candidate->scene == scene && !candidate->evicting)
            resident = candidate;
    }
    if (resident) {
        g_queue_unlink(&queue->residents, &resident->queue_link);
    } else {
        resident = g_new(struct resident_scene, 1);
        *resident = (struct resident_scene){.scene = scene, .queue_link.data = resident};
        scene_ref_retain_cached(scene);
    }
    g_queue_push_head_link(&queue->residents, &resident->queue_link);
    resident->job_count++;
    return resident;
}

static void free_resident(struct render_queue *queue, struct resident_scene *resident)
{
    g_queue_unlink(&queue->residents, &resident->queue_link);
    scene_ref_release_cached(resident->scene);
    g_free(resident);
}

void render_queue_evict_stale_scenes(struct render_queue *queue)
{
    int unused_count = 0;
    for (GList *link = queue->residents.head; link; link = link->next) {
        struct resident_scene *resident = link->data;
        if (resident->job_count > 0 || resident->evicting)
            continue;
        resident->evicting = !scene_ref_is_current(resident->scene) || ++unused_count > MAX_UNUSED_SCENES;
        if (resident->evicting)
            post_command(queue, COMMAND_EVICT, resident);
    }
}

static void finish_job(struct render_queue *queue, struct gpu_job *job)
{
    job->total_ms = clock_get_ms() - job->submitted_at;
    if (!job->canceled && !job->failed)
        job_metrics_record_job(&queue->metrics, job);
    if (!job->canceled)
        job->on_done(job);
    /* Freed on the event loop to keep the render thread from blocking. */
    shared_buffer_unref(g_steal_pointer(&job->payload));
    job->resident->job_count--;
    queue->job_count--;
    post_command(queue, COMMAND_RELEASE, job);
    render_queue_evict_stale_scenes(queue);
}

static void handle_reply(struct render_queue *queue, const struct thread_message *message)
{
    const struct render_queue_options *options = &queue->options;
    struct gpu_job *job = message->target;
    switch (message->kind) {
    case REPLY_READY:
        queue->ready = queue->shared.initialized;
        options->on_ready(options->user, queue->ready ? NULL : &queue->shared.error);
        break;
    case REPLY_PROGRESS:
        if (!job->canceled)
            job->on_progress(job, message->fraction);
        break;
    case REPLY_FINISHED:
        finish_job(queue, job);
        break;
    case REPLY_EVICTED:
        free_resident(queue, message->target);
        break;
    default:
        options->on_window_closed(options->user);
    }
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct render_queue *queue = wakeup->data;
    size_t count;
    const struct thread_message *messages = message_queue_take_all(&queue->shared.replies, 0, &count);
    /* A callback may destroy the queue; its memory stays valid until `wakeup` has closed. */
    for (size_t i = 0; i < count && !uv_is_closing((uv_handle_t *)wakeup); i++)
        handle_reply(queue, &messages[i]);
}

struct render_queue *render_queue_create(uv_loop_t *loop, const struct render_queue_options *options)
{
    struct render_queue *queue = g_new0(struct render_queue, 1);
    queue->options = *options;
    queue->shared.context = options->context;
    queue->shared.requested_raster = options->raster;
    queue->shared.gpu_memory_bytes = options->gpu_memory_bytes;
    queue->wakeup.data = queue;
    message_queue_init(&queue->shared.commands, NULL);
    message_queue_init(&queue->shared.replies, &queue->wakeup);
    if (uv_async_init(loop, &queue->wakeup, on_wakeup) ||
        uv_thread_create(&queue->thread, render_thread_run, &queue->shared))
        g_error("cannot start the render thread");
    return queue;
}

static void on_wakeup_closed(uv_handle_t *wakeup)
{
    struct render_queue *queue = wakeup->data;
    message_queue_destroy(&queue->shared.commands);
    message_queue_destroy(&queue->shared.replies);
    g_free(queue);
}

void render_queue_destroy(struct render_queue *queue)
{
    post_command(queue, COMMAND_STOP, NULL);
    uv_thread_join(&queue->thread);
    while (queue->residents.head)
        free_resident(queue, queue->residents.head->data);
    uv_close((uv_handle_t *)&queue->wakeup, on_wakeup_closed);
}

void render_queue_submit_job(struct render_queue *queue, struct gpu_job *job)
{
    job->resident = acquire_resident(queue, job->scene);
    job->submitted_at = clock_get_ms();
    queue->job_count++;
    post_command(queue, COMMAND_SUBMIT, job);
}

void render_queue_cancel_job(struct render_queue *queue, struct gpu_job *job)
{
    job->canceled = true;
    post_command(queue, COMMAND_CANCEL, job);
}

const char *render_queue_get_renderer_name(const struct render_queue *queue)
{
    return queue->shared.info.renderer;
}

bool render_queue_is_software(const struct render_queue *queue)
{
    return queue->shared.info.software;
}

const struct job_metrics *render_queue_get_metrics(const struct render_queue *queue)
{
    return &queue->metrics;
}

struct render_queue_status render_queue_get_status(const struct render_queue *queue)
{
    const struct render_thread_shared *shared = &queue->shared;
    size_t resident_bytes = 0;
    uv_resident_set_memory(&resident_bytes);
    return (struct render_queue_status){
        .resident_bytes = resident_bytes,
        .software = shared->info.software,
        .raster = shared->raster,
        .job_count = queue->job_count,
        .scene_bytes = shared->scene_bytes,
        .job_bytes = shared->job_bytes,
    };
}

bool render_queue_check_health(struct render_queue *queue, struct error *error)
{
    struct render_thread_shared *shared = &queue->shared;
    if (!queue->ready)
        return error_set(error, ERROR_DEVICE, "the renderer has not started");
    if (shared->context_is_lost)
        return error_set(error, ERROR_DEVICE, "the GL context was lost");
    if (watchdog_is_expired(&shared->watchdog, shared->info.software, clock_get_ms()))
        return error_set(error, ERROR_DEVICE, "the render thread exceeded its watchdog timeout");
    watchdog_arm(&shared->watchdog, shared->info.software, clock_get_ms());
    /* An idle render thread would otherwise not detect a GPU reset before the next health check. */
    post_command(queue, COMMAND_CHECK_CONTEXT, NULL);
    return true;
}
