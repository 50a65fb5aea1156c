#include "server/jobs/message_queue.h"

#include <math.h>

void message_queue_init(struct message_queue *queue, uv_async_t *wakeup)
{
    if (uv_mutex_init(&queue->lock) || uv_cond_init(&queue->not_empty))
        g_error("cannot create a lock");
    queue->wakeup = wakeup;
    queue->pending = g_array_new(false, false, sizeof(struct thread_message));
    queue->taken = g_array_new(false, false, sizeof(struct thread_message));
}

void message_queue_destroy(struct message_queue *queue)
{
    g_array_unref(queue->pending);
    g_array_unref(queue->taken);
    uv_cond_destroy(&queue->not_empty);
    uv_mutex_destroy(&queue->lock);
}

void message_queue_post(struct message_queue *queue, struct thread_message message)
{
    uv_mutex_lock(&queue->lock);
    g_array_append_val(queue->pending, message);
    uv_mutex_unlock(&queue->lock);
    if (queue->wakeup)
        uv_async_send(queue->wakeup);
    else
        uv_cond_signal(&queue->not_empty);
}

const struct thread_message *message_queue_take_all(struct message_queue *queue, double timeout_ms,
                                                    size_t *count)
{
    uv_mutex_lock(&queue->lock);
    if (queue->pending->len == 0 && isinf(timeout_ms))
        uv_cond_wait(&queue->not_empty, &queue->lock);
    else if (queue->pending->len == 0 && timeout_ms > 0)
        uv_cond_timedwait(&queue->not_empty, &queue->lock, (uint64_t)(timeout_ms * 1e6));
    GArray *messages = queue->pending;
    queue->pending = g_array_set_size(queue->taken, 0);
    queue->taken = messages;
    uv_mutex_unlock(&queue->lock);
    *count = messages->len;
    return (const struct thread_message *)messages->data;
}
