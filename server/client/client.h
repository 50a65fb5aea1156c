/* The commands' JSON-RPC client. Requests are pipelined and load-balanced over one or more servers, and fail
 * over when a server disconnects, so each must be stateless. Single-threaded: callbacks run only inside the
 * blocking functions.
 *
 * All results of a client come from one version of each scene and weather file. A reply from another version
 * becomes a fatal error. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <uv.h>

#include "common/base/error.h"

/* Any field may be NULL. options_parse() sets all except `models` and `merge`. */
struct client_options {
    char **urls;      /* if NULL, the client starts a private server */
    char *token_file; /* overrides SHADECAST_TOKEN; a URL's #token= overrides both */
    char *ca_file;
    /* Passed to the private server. */
    char **models;
    gboolean merge;
    char *data, *gpu, *gpu_memory, *raster;
};

/* Frees every field with g_free or g_strfreev. */
void client_options_clear(struct client_options *options);
/* Fails unless there are `models`, which may be NULL, and a private server to merge them for. */
bool client_options_check_merge(const struct client_options *options, char **models, struct error *error);

/* Blocks until one server completes the handshake. Returns NULL if none does. `options` must outlive the
 * client. */
struct client *client_open(const struct client_options *options, struct error *error);
/* Discards outstanding requests without calling their callbacks, and stops the private server. Accepts
 * NULL. */
void client_close(struct client *client);

/* Valid only during the callback. Take a reference to retain `result` or `payload`. */
struct client_reply {
    const struct error *error; /* NULL on success */
    json_t *result;
    GBytes *payload; /* or NULL */
    bool is_fatal; /* `error` is not specific to this request: no server is available, or an input changed */
};

typedef void client_reply_callback(void *user, const struct client_reply *reply);

/* Queues a request and takes ownership of `params`, which may be NULL. `on_reply` is called once, and may
 * send further requests. */
void client_send(struct client *client, const char *method, json_t *params, client_reply_callback *on_reply,
                 void *user);

/* Returns the number of outstanding requests that saturates every server. */
size_t client_get_capacity(const struct client *client);

/* Borrows the union of the `input_hashes` of all results so far. */
json_t *client_get_input_hashes(const struct client *client);

/* Runs one blocking iteration of the event loop. Returns false if no server is available, after completing
 * every request with that error. */
bool client_run_once(struct client *client, struct error *error);
/* Runs the event loop until at most `max_outstanding` requests remain. */
bool client_wait(struct client *client, size_t max_outstanding, struct error *error);

/* Sends a request and blocks. Returns a new reference to the result, or NULL on failure. If `payload` is not
 * NULL, it receives a new reference to the reply's binary payload. */
json_t *client_call(struct client *client, const char *method, json_t *params, GBytes **payload,
                    struct error *error);

/* Optional parts of a request. */
struct client_request_extras {
    GBytes *payload; /* borrowed */
    void (*on_progress)(void *user, double fraction);
    void *user;
};

/* The same as client_call, with `extras`. */
json_t *client_call_with_extras(struct client *client, const char *method, json_t *params,
                                const struct client_request_extras *extras, GBytes **payload,
                                struct error *error);

/* Returns the event loop that the blocking functions run. Close your own handles on it before
 * client_close(). */
uv_loop_t *client_get_loop(struct client *client);

/* Opens a dedicated connection to the first server, for stateful use such as a stream. See
 * rpc_connection.h. */
struct rpc_connection_handler;
struct rpc_connection *client_open_connection(struct client *client,
                                              const struct rpc_connection_handler *handler, void *user);
