/* JSON-RPC 2.0 parsing and serialization. A message without a payload is text. A message with a payload is
 * binary: the JSON length (uint32, little-endian), the JSON, then the payload. No shared state. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/base/error.h"
#include "common/base/shared_buffer.h"

enum { JSONRPC_PREFIX_BYTES = 4 };

/* Fails with ERROR_LIMIT if `size` exceeds LIMIT_MESSAGE_BYTES. */
bool jsonrpc_check_size(size_t size, struct error *error);

/* Parses client JSON, enforcing LIMIT_MESSAGE_BYTES and LIMIT_JSON_DEPTH and rejecting duplicate keys.
 * Returns a new reference, or NULL. */
json_t *jsonrpc_parse_json(const char *text, size_t size, struct error *error);

/* An upper estimate of the heap bytes of a value from jsonrpc_parse_json, which may be NULL. */
/* It stops counting once the sum exceeds `max_bytes`, which bounds its time. */
size_t jsonrpc_estimate_memory(json_t *value, size_t max_bytes);

/* Returns the JSON length from the first JSONRPC_PREFIX_BYTES of a binary message. */
size_t jsonrpc_read_prefix(const uint8_t *data);
/* Locates the JSON in a binary message. The payload is the remainder of `data`. */
bool jsonrpc_split_binary(const uint8_t *data, size_t size, const char **json, size_t *json_size,
                          struct error *error);

/* Returns true and sets `error` if `message` is an error response or the `error` notification. */
bool jsonrpc_read_error(const json_t *message, struct error *error);

/* Everything is borrowed from `root`. */
struct jsonrpc_request {
    json_t *root;
    json_t *id; /* NULL for a notification */
    const char *method;
    json_t *params; /* an object, empty if none was sent */
};

/* Takes ownership of `root`, which may be NULL. On failure `id` is still right for jsonrpc_create_error().
 * Call jsonrpc_clear_request() either way. */
bool jsonrpc_read_request(struct jsonrpc_request *request, json_t *root, struct error *error);
void jsonrpc_clear_request(struct jsonrpc_request *request);

struct jsonrpc_message {
    struct jsonrpc_message *next;  /* intrusive link for a send queue */
    bool is_reply;                 /* a result or an error, as opposed to a notification */
    enum error_code error_code;    /* 0 unless it reports an error */
    struct shared_buffer *payload; /* or NULL */
    bool payload_is_json;          /* the payload continues `json`, in a text message */
    char *json;
    size_t json_size;
};

/* These borrow `id` and take ownership of `result`, `params` and `payload` (which may be NULL). */
struct jsonrpc_message *jsonrpc_create_result(json_t *id, json_t *result, struct shared_buffer *payload);
struct jsonrpc_message *jsonrpc_create_notification(const char *method, json_t *params,
                                                    struct shared_buffer *payload);
/* With a NULL `id`, the notification `error`. */
struct jsonrpc_message *jsonrpc_create_error(json_t *id, const struct error *error);

/* Like jsonrpc_create_result, with a result that is already JSON text. Copies `result`. */
struct jsonrpc_message *jsonrpc_create_text_result(json_t *id, const char *result,
                                                   struct shared_buffer *payload);
/* A result that was serialized in advance, possibly on another thread. Takes ownership of `tail`. */
struct jsonrpc_message *jsonrpc_create_serialized_result(json_t *id, struct shared_buffer *tail);
/* Returns `text` and a closing brace, which ends a message. NULL if allocation fails. */
struct shared_buffer *jsonrpc_create_tail(const char *text);
/* The same for `result` (borrowed), serialized. */
struct shared_buffer *jsonrpc_serialize_result(const json_t *result);
/* A notification whose params are formatted as by printf, to share serialized JSON among many receivers. If
 * `tail` is not NULL, it continues the params and ends the message. Takes ownership of `tail`. */
__attribute__((format(printf, 3, 4))) struct jsonrpc_message *
jsonrpc_format_notification(const char *method, struct shared_buffer *tail, const char *params_format, ...);
/* Takes ownership of a serialized array of responses. */
struct jsonrpc_message *jsonrpc_create_batch_response(GString *responses);

bool jsonrpc_is_binary(const struct jsonrpc_message *message);
/* The serialized size in bytes, including any prefix and payload. */
size_t jsonrpc_get_message_size(const struct jsonrpc_message *message);
/* Accepts NULL. */
void jsonrpc_free_message(struct jsonrpc_message *message);
