/* The descriptor of a JSON-RPC method, which drives dispatch, parameter validation and rpc.discover. */
#pragma once

#include "server/session/call.h"

/* Whether a call is blocked until earlier view.set and stream.start calls have ended. */
enum method_order {
    ORDER_INDEPENDENT,
    ORDER_AFTER_VIEW_CHANGE,
    ORDER_AFTER_VIEW_CHANGE_IF_NO_VIEW, /* only if it has no `view` parameter */
};

/* How a draining service treats the method. */
enum method_drain {
    DRAIN_REJECT, /* rejects pending and new calls */
    DRAIN_FINISH, /* finishes pending calls, and rejects new ones */
    DRAIN_ACCEPT, /* accepts new calls */
};

struct rpc_method {
    const char *name; /* NULL terminates a table */
    const char *summary;
    const struct field_descriptor *params; /* or NULL for none */
    /* Size of the struct that `params` describes and `handler` receives. If 0, it receives the raw json_t. */
    size_t params_size;
    const char *result; /* in Markdown; NULL for an empty object */
    bool returns_array;
    bool takes_payload;  /* accepts a binary request's payload, as `call->payload` */
    bool changes_server; /* needs ACCESS_FULL */
    enum method_order order;
    enum method_drain drain;
    /* Must end the call, synchronously or later. `params` is valid only until it returns. */
    void (*handler)(struct rpc_call *call, void *params);
};
