/* Deduplicates stream frames: streams that request the same frame share one render job. A frame exists while
 * it has subscriptions, and its job is canceled if the last is removed before completion. Event loop only. */
#pragma once

#include "common/view/view.h"
#include "server/jobs/render_queue.h"

#define FULL_DETAIL (-1)

/* Set `render_queue` and zero the rest. It needs no cleanup once every subscription is removed. */
struct frame_cache {
    struct render_queue *render_queue;
    GQueue frames;
    uint64_t frames_rendered, frames_sent, bytes_sent; /* totals over all streams */
};

struct frame_request {
    /* The cache key. */
    const struct view *view;
    const struct scene *scene;
    int device_level; /* see adaptive_quality.h, or FULL_DETAIL */

    /* For the job, on a cache miss. */
    uint64_t client_id;
    bool live;
};

struct shared_frame {
    struct view view;
    const struct scene *scene; /* retained */
    int device_level;

    struct gpu_job *job; /* NULL after completion */
    struct shared_buffer *jpeg;
    char *shared_fields; /* a JSON object: the params of the `frame` notification that are equal for all
                            subscribers */
    double submitted_at, total_ms, gpu_ms;

    struct frame_cache *cache;
    GList cache_link;
    GQueue subscriptions;
};

struct frame_subscription {
    struct shared_frame *frame; /* NULL if not subscribed */
    void *owner;
    /* A callback may remove this subscription, but no other. `error` is NULL on success. */
    void (*on_progress)(void *owner, double fraction);
    void (*on_done)(void *owner, const struct error *error);
    GList frame_link;
};

/* Subscribes to the frame of `request`, and submits a job on a cache miss. No callback runs if the frame is
 * already complete. */
bool frame_cache_subscribe(struct frame_cache *cache, struct frame_subscription *subscription,
                           const struct frame_request *request, struct error *error);
/* Keeps a completed `frame` in the cache. */
void frame_add_subscription(struct frame_subscription *subscription, struct shared_frame *frame);
/* No-op if not subscribed. */
void frame_remove_subscription(struct frame_subscription *subscription);
