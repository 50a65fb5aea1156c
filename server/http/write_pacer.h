/* Limits how many WebSockets are written in one loop iteration, so that a message to a thousand clients does
 * not delay other events. The others wait in FIFO order. */
#pragma once

#include <glib.h>
#include <libwebsockets.h>
#include <uv.h>

struct write_pacer {
    uv_check_t check_handle;
    uv_idle_t idle_handle; /* keeps the loop from blocking while writes are waiting */
    GQueue waiting;        /* of struct lws */
    int request_count;     /* passed to lws in this iteration */
};

void write_pacer_init(struct write_pacer *pacer, uv_loop_t *loop);
/* The memory must stay valid until the loop has closed the handles. */
void write_pacer_close(struct write_pacer *pacer);

/* Calls lws_callback_on_writable, now or in a later iteration. `link` belongs to `wsi`, and starts zeroed. */
void write_pacer_request_write(struct write_pacer *pacer, GList *link, struct lws *wsi);
/* No-op if `link` is not waiting. */
void write_pacer_cancel_write(struct write_pacer *pacer, GList *link);
