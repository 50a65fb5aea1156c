/* One HTTP request and its response. A route responds exactly once, synchronously or later. The transaction
 * writes the response as the socket becomes writable, and then ends. */
#pragma once

#include "common/base/shared_buffer.h"
#include "server/http/connection.h"

enum {
    HTTP_CREATED = 201,
    HTTP_UNPROCESSABLE = 422,
    HTTP_INSUFFICIENT_STORAGE = 507,
};

/* Callbacks of an asynchronous route. Only `on_release` and `on_sent` are called after the response is set.
 */
struct http_transaction_handler {
    void (*on_body_chunk)(void *state, const void *data, size_t size); /* optional */
    void (*on_body_end)(void *state);                                  /* optional */
    void (*on_release)(void *state); /* the transaction is about to be freed, with or without a response */
    void (*on_sent)(void *state, size_t size); /* optional; a part of the response body was written */
};

struct http_transaction {
    struct http_connection *connection;
    const char *method;
    char *path; /* decoded, without the query */
    int64_t body_size, body_remaining;
    bool body_size_known;
    bool has_token;   /* set by routes that require authentication */
    GString *headers; /* response headers; routes may append complete lines */

    const struct http_transaction_handler *handler;
    void *state;
    bool body_ended;
    int status; /* 0 until the response is set */
    struct shared_buffer *payload;
    size_t payload_sent;
    bool headers_sent, close_after, lingering;
};

/* For routes. Registers `handler`. If the request has no body, `on_body_end` is called immediately. */
void http_transaction_set_handler(struct http_transaction *transaction,
                                  const struct http_transaction_handler *handler, void *state);
/* Stops or resumes reading the body. */
void http_transaction_set_paused(struct http_transaction *transaction, bool paused);
/* Takes ownership of `payload`, which may be NULL. */
void http_transaction_respond(struct http_transaction *transaction, int status,
                              struct shared_buffer *payload);
void http_transaction_respond_copy(struct http_transaction *transaction, int status, const char *media_type,
                                   const char *data, size_t size);
/* Responds with {"error": {"code", "message"}}. A `status` of 0 selects the default for error->code. */
void http_transaction_reject(struct http_transaction *transaction, int status, const struct error *error);

/* For the lws callbacks. A return value of false means that the connection must close. */
struct http_transaction *http_transaction_begin(struct http_connection *connection);
bool http_transaction_receive_body(struct http_transaction *transaction, const void *data, size_t size);
bool http_transaction_finish_body(struct http_transaction *transaction);
bool http_transaction_write_response(struct http_transaction *transaction);
/* Writes the response without waiting for writability. Used for rejected upgrades. */
void http_transaction_write_unbuffered(struct http_transaction *transaction);
/* Accepts NULL. */
void http_transaction_end(struct http_transaction *transaction);
/* Pauses the connection while its send buffer is full, because lws would busy-loop on a pipelined request.
 * Called on the connection's timer. */
void http_transaction_poll_stall(struct http_transaction *transaction);
