#include "server/stream/frame_cache.h"

#include "server/jobs/clock.h"
#include "server/registry/scene_registry.h"
#include "server/stream/adaptive_quality.h"

void frame_add_subscription(struct frame_subscription *subscription, struct shared_frame *frame)
{
    subscription->frame = frame;
    subscription->frame_link.data = subscription;
    g_queue_push_tail_link(&frame->subscriptions, &subscription->frame_link);
}

void frame_remove_subscription(struct frame_subscription *subscription)
{
    struct shared_frame *frame = g_steal_pointer(&subscription->frame);
    if (!frame)
        return;
    g_queue_unlink(&frame->subscriptions, &subscription->frame_link);
    if (frame->subscriptions.length > 0)
        return;
    if (frame->job)
        render_queue_cancel_job(frame->cache->render_queue, frame->job);
    g_queue_unlink(&frame->cache->frames, &frame->cache_link);
    scene_ref_release(frame->scene);
    view_clear(&frame->view);
    shared_buffer_unref(frame->jpeg);
    free(frame->shared_fields);
    g_free(frame);
}

/* Calls `on_progress` if `fraction` is not NULL, else `on_done`. The sentinel subscription keeps `frame`
 * alive and excludes subscriptions that the callbacks add. */
static void notify_subscribers(struct shared_frame *frame, const double *fraction, const struct error *error)
{
    struct frame_subscription sentinel = {0};
    frame_add_subscription(&sentinel, frame);
    for (GList *link = frame->subscriptions.head; link != &sentinel.frame_link;) {
        const struct frame_subscription *subscription = link->data;
        link = link->next;
        if (fraction)
            subscription->on_progress(subscription->owner, *fraction);
        else
            subscription->on_done(subscription->owner, error);
    }
    frame_remove_subscription(&sentinel);
}

static void on_job_progress(struct gpu_job *job, double fraction)
{
    notify_subscribers(job->owner, &fraction, NULL);
}

static void on_job_done(struct gpu_job *job)
{
    struct shared_frame *frame = job->owner;
    const struct view_image *image = &frame->view.image;
    frame->job = NULL;
    if (!job->failed) {
        frame->cache->frames_rendered++;
        frame->jpeg = shared_buffer_ref(job->payload);
        frame->total_ms = job->total_ms;
        frame->gpu_ms = job->gpu_ms;
        json_auto_t *fields = json_pack("{si si si}", "width", image->width, "height", image->height,
                                        "samples", image->samples);
        job_append_stats(job, fields);
        frame->shared_fields = json_dumps(fields, JSON_COMPACT);
    }
    notify_subscribers(frame, NULL, job->failed ? &job->error : NULL);
}

static struct shared_frame *find_frame(const struct frame_cache *cache, const struct frame_request *request)
{
    for (GList *link = cache->frames.head; link; link = link->next) {
        struct shared_frame *frame = link->data;
        if (frame->scene == request->scene && frame->device_level == request->device_level &&
            view_is_equal(&frame->view, request->view))
            return frame;
    }
    return NULL;
}

static struct shared_frame *submit_frame(struct frame_cache *cache, const struct frame_request *request,
                                         struct error *error)
{
    struct gpu_job *job = job_create(request->view, request->scene, IMAGE_JPEG, error);
    if (!job)
        return NULL;
    struct shared_frame *frame = g_new(struct shared_frame, 1);
    *frame = (struct shared_frame){
        .scene = request->scene,
        .device_level = request->device_level,
        .job = job,
        .submitted_at = clock_get_ms(),
        .cache = cache,
        .cache_link.data = frame,
    };
    view_copy(&frame->view, request->view);
    scene_ref_retain(frame->scene);
    g_queue_push_tail_link(&cache->frames, &frame->cache_link);

    if (request->device_level != FULL_DETAIL)
        adaptive_quality_reduce_render_params(request->device_level, &job->resolved);
    job->client_id = request->client_id;
    job->live = request->live;
    job->owner = frame;
    job->on_progress = on_job_progress;
    job->on_done = on_job_done;
    render_queue_submit_job(cache->render_queue, job);
    return frame;
}

bool frame_cache_subscribe(struct frame_cache *cache, struct frame_subscription *subscription,
                           const struct frame_request *request, struct error *error)
{
    struct shared_frame *frame = find_frame(cache, request);
    if (!frame)
        frame = submit_frame(cache, request, error);
    if (frame)
        frame_add_subscription(subscription, frame);
    return frame;
}
