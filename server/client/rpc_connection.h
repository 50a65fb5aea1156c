/* A JSON-RPC connection to one server over a WebSocket. Event loop thread only. */
#pragma once

#include <jansson.h>

#include "server/client/tcp_connection.h"

/* No callback runs before rpc_connection_open() returns, or after rpc_connection_close(). */
struct rpc_connection_handler {
    void (*on_open)(void *user); /* optional */
    /* `message` and `payload` are borrowed. `payload` may be NULL. */
    void (*on_message)(void *user, json_t *message, GBytes *payload);
    /* The connection failed or timed out, and must be closed. The code is ERROR_FORBIDDEN if reconnecting
     * cannot succeed. */
    void (*on_disconnect)(void *user, const struct error *error);
};

struct rpc_connection *rpc_connection_open(uv_loop_t *loop, const struct endpoint *endpoint,
                                           SSL_CTX *tls_context, const struct rpc_connection_handler *handler,
                                           void *user);
/* Valid after on_open. Borrows `params`, which may be NULL. An `id` of 0 sends a notification. */
void rpc_connection_send(struct rpc_connection *connection, json_int_t id, const char *method,
                         json_t *params);
/* The same, with a binary `payload`, which is borrowed and may be NULL. */
void rpc_connection_send_payload(struct rpc_connection *connection, json_int_t id, const char *method,
                                 json_t *params, GBytes *payload);
/* Safe to call from a callback. */
void rpc_connection_close(struct rpc_connection *connection);
