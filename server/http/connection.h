/* Server and TCP connection state, private to server/http. */
#pragma once

#include <glib.h>
#include <libwebsockets.h>

#include "server/http/auth.h"
#include "server/http/http_server.h"
#include "server/http/listener.h"
#include "server/http/write_pacer.h"

/* The maximum size of one lws_write. It bounds the copy that lws makes of data the kernel does not accept. */
enum { MAX_WRITE_BYTES = 512 * 1024 };

/* The write timeout during shutdown. */
enum { SHUTDOWN_WRITE_TIMEOUT_SECONDS = 5 };

enum http_server_state { HTTP_SERVER_SERVING, HTTP_SERVER_DRAINING, HTTP_SERVER_CLOSING };

struct http_server {
    struct http_server_options options;
    struct service *service;
    enum http_server_state state;
    char *address;
    struct tcp_listener listener;
    struct http_auth auth;
    struct lws_context *context;
    struct lws_vhost *vhost;
    lws_retry_bo_t heartbeat;
    GQueue connections;
    struct write_pacer write_pacer;
    uv_timer_t close_timer;
    void (*on_closed)(void *user_data);
    void *on_closed_data;
    struct {
        uint64_t sent_bytes, rejected_requests, uploads;
    } totals;
};

struct http_connection {
    GList link; /* in server->connections */
    struct http_server *server;
    struct lws *wsi;
    bool over_limit;                      /* over the connection limit: respond with 503 and close */
    enum access_level rights;             /* of the authenticated request */
    struct http_transaction *transaction; /* the HTTP request in progress, or NULL */
    struct http_websocket *websocket;     /* once upgraded */
};

/* Closes the connection after `seconds`, replacing any earlier timeout. 0 disables the timeout. */
void http_connection_set_timeout(struct http_connection *connection, int seconds);
/* Closes the connection in a later event loop iteration. */
void http_connection_abort(struct http_connection *connection);
/* Stops or resumes reading. */
void http_connection_set_paused(struct http_connection *connection, bool paused);
/* Calls lws_write and updates totals.sent_bytes. False if the connection has failed. */
bool http_connection_write(struct http_connection *connection, void *data, size_t size,
                           enum lws_write_protocol kind);

/* Unlinks and frees a closed connection. */
void http_server_remove_connection(struct http_connection *connection);
/* Notifies the registry and the clients that the uploaded scene `name` was added, replaced or deleted. */
void http_server_notify_scene_changed(struct http_server *server, const char *name);
