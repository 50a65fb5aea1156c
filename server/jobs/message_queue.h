/* A multi-producer, single-consumer FIFO between the event loop, the render thread and the encoders. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

/* The comments give each message's `target`. */
enum thread_message_kind {
    /* To the render thread. */
    COMMAND_SUBMIT,        /* a job */
    COMMAND_CANCEL,        /* a job; REPLY_FINISHED follows, unless it has already been sent */
    COMMAND_RELEASE,       /* a finished job, to free */
    COMMAND_EVICT,         /* a resident_scene that no job uses */
    COMMAND_CHECK_CONTEXT, /* none; tests for context loss */
    COMMAND_STOP,
    /* To the event loop. */
    REPLY_READY,
    REPLY_PROGRESS, /* a job */
    REPLY_FINISHED, /* a job */
    REPLY_EVICTED,  /* a resident_scene */
    REPLY_WINDOW_CLOSED,
};

struct thread_message {
    enum thread_message_kind kind;
    void *target;
    double fraction; /* for REPLY_PROGRESS */
};

struct message_queue {
    uv_mutex_t lock;
    uv_cond_t not_empty;
    uv_async_t *wakeup;
    GArray *pending, *taken;
};

/* If `wakeup` is not NULL, each post signals it instead of the condition variable. */
void message_queue_init(struct message_queue *queue, uv_async_t *wakeup);
void message_queue_destroy(struct message_queue *queue);
void message_queue_post(struct message_queue *queue, struct thread_message message);
/* Returns all pending messages, valid until the next call. If there are none, first blocks for up to
 * `timeout_ms`, which may be 0 or INFINITY. */
const struct thread_message *message_queue_take_all(struct message_queue *queue, double timeout_ms,
                                                    size_t *count);
