/* The HTTP and WebSocket server, built on libwebsockets. All calls and callbacks run on the event loop
 * thread. */
#pragma once

#include <uv.h>

#include "common/base/error.h"
#include "common/base/limits.h"

/* Connections over the limit that are accepted to receive a 503. Further ones are closed without a
 * response. */
enum { HTTP_OVERFLOW_CONNECTIONS = 64 };

struct scene_registry;
struct service;

/* All pointers are borrowed and must outlive the server. */
struct http_server_options {
    uv_loop_t *loop;
    const char *host;
    int port;                       /* 0 for an ephemeral port */
    const char *certificate, *key;  /* PEM files, or NULL for no TLS */
    const char *token, *view_token; /* view_token may be NULL */
    char **origins;                 /* allowed cross-origins; NULL-terminated, or NULL */
    int heartbeat_seconds;          /* idle time before a ping; the idle timeout is three times this */
    const char *data_directory;
    struct limits limits;
    struct scene_registry *registry;
};

/* Binds the port; clients stay in the backlog until http_server_start(). Returns NULL on failure, leaving no
 * handles in the loop. */
struct http_server *http_server_create(const struct http_server_options *options, struct error *error);
/* "http://HOST:PORT/", with the port that was bound. */
const char *http_server_get_address(const struct http_server *server);
bool http_server_is_loopback(const struct http_server *server);
void http_server_start(struct http_server *server, struct service *service);

/* Shutdown step 1: closes the listener and applies the shutdown write timeout to every WebSocket. */
void http_server_stop_accepting(struct http_server *server);
/* Shutdown step 2: flushes send queues, closes WebSockets with status 1001, and calls `on_closed` once every
 * session is closed. The remaining handles close in later loop iterations. */
void http_server_close(struct http_server *server, void (*on_closed)(void *user_data), void *user_data);
/* Call after the event loop has exited. */
void http_server_free(struct http_server *server);
