/* A JSON-RPC request from receipt to response. Ending a call cancels its job and scene request, and frees it.
 */
#pragma once

#include "server/session/state.h"

struct rpc_call;
typedef void call_continuation(struct rpc_call *call);

struct rpc_call {
    struct session *session;
    const struct rpc_method *method;
    struct jsonrpc_request request; /* only `id` remains once the handler runs */
    size_t request_bytes;           /* of its JSON text */
    size_t parsed_bytes;            /* the memory of its parsed JSON, parts of which a handler may keep */
    struct rpc_batch *batch;        /* or NULL */
    struct budget_claim request_claim, reply_claim, long_running_claim;
    GList session_link; /* linked by call_mark_pending */
    GQueue *queue;      /* an admission queue, `blocked_calls` or NULL */
    GList queue_link;

    /* For use by the handler. */
    struct view view;
    const struct scene *scene;      /* retained */
    struct gpu_job *job;            /* submitted and not yet finished */
    struct analysis_task *analysis; /* started and not yet finished */
    struct shared_buffer *payload;  /* of the request, or NULL; `data` is aligned to 8 bytes */
    /* Set these before call_enqueue. */
    size_t reply_bytes; /* the estimated memory of the response and of computing it */
    bool long_running;  /* it may hold that memory for more than a few seconds */
    bool uncancelable;  /* its side effects have started */
    void *state;
    void (*free_state)(void *state);

    struct scene_request *registry_request;
    call_continuation *continuation;
    GList loaded_link; /* in `loaded_calls` */
};

/* Takes ownership of `request`. */
struct rpc_call *call_create(struct session *session, const struct jsonrpc_request *request, size_t bytes);
/* Moves the request to the caller, who must clear it. The call keeps only `id`, to save memory while queued.
 */
struct jsonrpc_request call_take_request(struct rpc_call *call);

/* Takes ownership of the request's `payload`, and charges it to the client until the call ends. */
void call_set_payload(struct rpc_call *call, struct shared_buffer *payload);

/* Sets `state` to a shallow copy of `data`. */
void call_set_state(struct rpc_call *call, const void *data, size_t size);

/* Sends a `progress` notification, which a slow client may miss. */
void call_send_progress(struct rpc_call *call, double fraction);

/* Each of these ends the call. They take ownership of `result` and of one reference to `payload`. */
void call_send_result(struct rpc_call *call, json_t *result);
void call_send_payload(struct rpc_call *call, json_t *result, struct shared_buffer *payload);
/* Like call_send_payload, with a result that is already JSON text. Copies `result`. */
void call_send_text_result(struct rpc_call *call, const char *result, struct shared_buffer *payload);
/* Takes ownership of `tail`, from jsonrpc_serialize_result. Use it for a large result: serializing 1 MB would
 * block the event loop for about 20 ms. */
void call_send_serialized_result(struct rpc_call *call, struct shared_buffer *tail);
void call_send_error(struct rpc_call *call, const struct error *error);
/* Sends `result`, or `error` if `result` is NULL. */
void call_send_response(struct rpc_call *call, json_t *result, const struct error *error);
__attribute__((format(printf, 3, 4))) void call_reject(struct rpc_call *call, enum error_code code,
                                                       const char *format, ...);
/* Ends the call without a response. */
void call_destroy(struct rpc_call *call);

/* On failure, the following end the call with an error, and return false or do not run `continuation`. */

/* Lets the call outlive its handler. Fails above LIMIT_REQUESTS, LIMIT_REQUEST_BYTES or the client's share of
 * the request budget. */
bool call_mark_pending(struct rpc_call *call);
/* Checks raw `params` against the descriptors of the call's method. */
bool call_validate_params(struct rpc_call *call, json_t *params);
/* Sets `view` to `patch` merged over `base`, or over the defaults if `base` is NULL. */
bool call_read_view(struct rpc_call *call, const struct view *base, json_t *patch);
/* Merges `patch` over the defaults, or copies the session's view if `patch` is NULL. */
bool call_read_view_or_current(struct rpc_call *call, json_t *patch);
/* Loads the scene of `view` unless `scene` is set, and validates `view` against it. `continuation` may run
 * before this returns. */
void call_load_scene(struct rpc_call *call, call_continuation *continuation);
/* Runs `continuation` once admitted. Until it ends, the call counts toward the limit of `call_class`, and its
 * `reply_bytes` are charged to the client. */
void call_enqueue(struct rpc_call *call, enum call_class call_class, call_continuation *continuation);

/* Continues the session's calls whose scene has loaded, until the clock reaches `deadline_ms`. */
void call_continue_loaded(struct session *session, double deadline_ms);

/* Removes the call from its current queue, and appends it to `queue` unless that is NULL. */
void call_move_to_queue(struct rpc_call *call, GQueue *queue);
