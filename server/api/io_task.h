/* A call's file I/O, run on the worker pool. A started task completes even if the client disconnects.
 */
#pragma once

#include "server/session/call.h"

struct io_task {
    /* Runs on a pool thread. Returns a new reference, or NULL with `error` set. */
    json_t *(*work)(struct io_task *task);
    /* Replaces `work` for a large result. Returns it as jsonrpc_create_tail does. */
    struct shared_buffer *(*serialized_work)(struct io_task *task);
    /* Optional. Runs on the event loop after `work` succeeds, before the response is sent. */
    void (*on_success)(struct io_task *task);
    char name[LIMIT_NAME_BYTES + 1], author[LIMIT_NAME_BYTES + 1];
    bool replace;
    json_t *view, *document; /* owned references, or NULL */

    const char *data_directory;
    struct error error;

    struct service *service;
    struct rpc_call *call; /* NULL after the call is destroyed */
    struct worker_task worker_task;
    bool succeeded;
    struct shared_buffer *result;
};

/* Creates a task and stores it as `call->state`. The caller sets its arguments. */
struct io_task *io_task_create(struct rpc_call *call, json_t *(*work)(struct io_task *task));
/* Queues the task of `call` in CALL_CLASS_IO, and responds with its result. */
void io_task_enqueue(struct rpc_call *call);
