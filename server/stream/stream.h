/* A stream of JPEG frames for one client. It renders one frame at a time, of the latest view, when the
 * congestion window has capacity. All functions and callbacks run on the event loop. */
#pragma once

#include <uv.h>

#include "common/protocol/jsonrpc.h"
#include "server/stream/frame_cache.h"

/* No callback may call a function of the stream. */
struct stream_callbacks {
    /* Takes ownership of `message`. */
    void (*send)(void *user, struct jsonrpc_message *message);
    /* While true, the stream starts no frames and sends no progress notifications. */
    bool (*is_backpressured)(void *user);
    /* Replaces the memory that is reserved for the pending frame. Fails if `bytes` are unavailable. */
    bool (*reserve_memory)(void *user, size_t bytes);
    /* Whether other streams show the same view, in which case the last frame stays cached for them. */
    bool (*is_view_shared)(void *user);
    /* The owner must call stream_request_frame before the event loop next blocks. */
    void (*schedule_update)(void *user);
    /* Called before the first frame of a changed view is requested. */
    void (*on_motion_frame)(void *user);
};

struct stream_options {
    uv_loop_t *loop;
    struct frame_cache *frame_cache;
    const struct view *view; /* borrowed; call stream_invalidate_view after each change */
    uint64_t client_id;      /* the client that is charged the GPU time */
    const struct stream_callbacks *callbacks;
    void *user;
};

/* The new stream is stopped. The pointers in `options` must stay valid until stream_destroy. */
struct frame_stream *stream_create(const struct stream_options *options);
/* No callback runs afterwards. The memory is freed when the event loop has closed the timer. */
void stream_destroy(struct frame_stream *stream);

/* Restarts a running stream. `max_fps` is 0 for no limit. */
void stream_start(struct frame_stream *stream, bool adaptive, double max_fps);
void stream_stop(struct frame_stream *stream);
bool stream_is_running(const struct frame_stream *stream);

/* Returns false if `seq` exceeds that of the last frame sent. */
bool stream_acknowledge_frame(struct frame_stream *stream, int64_t seq);

/* The following are no-ops on a stopped stream. */

void stream_invalidate_view(struct frame_stream *stream);
/* Sends the reason that the view cannot be rendered. Frames resume when the view changes. */
void stream_report_error(struct frame_stream *stream, const struct error *error);
/* Starts the next frame if one is due. `scene` is the view's, or NULL if it is not loaded. `tag` is sent with
 * the frame, and may be FIELD_UNSET_LONG. */
void stream_request_frame(struct frame_stream *stream, const struct scene *scene, int64_t tag);
