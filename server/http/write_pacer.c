#include "server/http/write_pacer.h"

/* A write of MAX_WRITE_BYTES takes up to about 0.3 ms. */
enum { MAX_WRITES_PER_ITERATION = 16 };

static void on_idle(G_GNUC_UNUSED uv_idle_t *handle)
{
}

/* Runs after each poll. */
static void on_check(uv_check_t *handle)
{
    struct write_pacer *pacer = handle->data;
    for (pacer->request_count = 0; pacer->waiting.head && pacer->request_count < MAX_WRITES_PER_ITERATION;
         pacer->request_count++)
        lws_callback_on_writable(g_steal_pointer(&g_queue_pop_head_link(&pacer->waiting)->data));
    if (!pacer->waiting.head)
        uv_idle_stop(&pacer->idle_handle);
}

void write_pacer_init(struct write_pacer *pacer, uv_loop_t *loop)
{
    *pacer = (struct write_pacer){0};
    uv_idle_init(loop, &pacer->idle_handle);
    uv_check_init(loop, &pacer->check_handle);
    pacer->check_handle.data = pacer;
    uv_check_start(&pacer->check_handle, on_check);
    uv_unref((uv_handle_t *)&pacer->check_handle);
}

void write_pacer_close(struct write_pacer *pacer)
{
    uv_close((uv_handle_t *)&pacer->idle_handle, NULL);
    uv_close((uv_handle_t *)&pacer->check_handle, NULL);
}

void write_pacer_request_write(struct write_pacer *pacer, GList *link, struct lws *wsi)
{
    if (link->data)
        return;
    if (pacer->request_count < MAX_WRITES_PER_ITERATION) {
        pacer->request_count++;
        lws_callback_on_writable(wsi);
    } else {
        uv_idle_start(&pacer->idle_handle, on_idle);
        link->data = wsi;
        g_queue_push_tail_link(&pacer->waiting, link);
    }
}

void write_pacer_cancel_write(struct write_pacer *pacer, GList *link)
{
    if (g_steal_pointer(&link->data))
        g_queue_unlink(&pacer->waiting, link);
}
