#include "server/session/inbox.h"

#include "server/jobs/clock.h"
#include "server/session/batch.h"
#include "server/session/dispatch.h"

enum {
    /* Larger JSON is parsed and freed on a worker: 1 MiB takes up to 100 ms. */
    MAX_INLINE_JSON_BYTES = 16 * KIB,
    /* The socket is not read while more is queued. */
    MAX_QUEUED_BYTES = 64 * KIB,
    /* A larger request in a batch is charged the whole batch, as measuring it would block the event loop. */
    MAX_MEASURED_BYTES = 4 * MIB,
};

struct incoming_message {
    struct session *session; /* NULL if it was closed while `task` was running */
    bool is_binary;
    GByteArray *head; /* the JSON, after its length if `is_binary`; NULL once parsed or rejected */
    size_t json_size;
    struct shared_buffer *payload; /* or NULL */
    size_t payload_capacity;
    struct budget_claim claim;

    /* The rest of a failed message is discarded. Its JSON is kept if complete, to respond with its id. */
    bool failed;
    struct error error;

    bool parsing;
    struct worker_task task;
    json_t *root;
    size_t root_bytes;
    struct rpc_batch *batch; /* if `root` is an array */
    size_t batch_index;      /* of the next request to dispatch */
};

static void free_message(struct incoming_message *message)
{
    g_clear_pointer(&message->head, g_byte_array_unref);
    shared_buffer_unref(message->payload);
    budget_release(&message->claim);
    json_decref(message->root);
    g_free(message);
}

static size_t get_prefix_size(const struct incoming_message *message)
{
    return message->is_binary ? JSONRPC_PREFIX_BYTES : 0;
}

static size_t get_payload_size(const struct incoming_message *message)
{
    return message->payload ? message->payload->size : 0;
}

/* Small messages are always accepted, so that `cancel` and `stream.ack` work while the budget is exhausted.
 */
static bool charge_message(struct incoming_message *message, size_t bytes)
{
    struct session *session = message->session;
    struct budget_pool *pool = session->service->request_budget;
    if (bytes > MAX_INLINE_JSON_BYTES)
        return budget_try_acquire(pool, &message->claim, session->account_id, bytes) ||
               error_set(&message->error, ERROR_BUSY,
                         "a request of %zu bytes or more exceeds this connection's share of memory_bytes; "
                         "retry after a response",
                         bytes);
    budget_charge(pool, &message->claim, session->account_id, bytes);
    return true;
}

/* Appends the part of `fragment` that precedes the payload, and advances `fragment` past it. */
static bool append_head(struct incoming_message *message, struct message_fragment *fragment)
{
    GByteArray *head = message->head;
    size_t size = fragment->size;
    if (message->is_binary) {
        size_t prefix_part = MIN(size, JSONRPC_PREFIX_BYTES - MIN(head->len, JSONRPC_PREFIX_BYTES));
        g_byte_array_append(head, fragment->data, (guint)prefix_part);
        fragment->data += prefix_part;
        fragment->size -= prefix_part;
        if (head->len < JSONRPC_PREFIX_BYTES)
            return true;
        message->json_size = jsonrpc_read_prefix(head->data);
        size = MIN(fragment->size, JSONRPC_PREFIX_BYTES + message->json_size - head->len);
        /* The length may exceed the message, which is a different error, reported at its end. */
        if (!jsonrpc_check_size(head->len - JSONRPC_PREFIX_BYTES + size, &message->error))
            return false;
    } else {
        message->json_size = head->len + size;
        if (!jsonrpc_check_size(message->json_size + fragment->remaining_size, &message->error))
            return false;
    }
    if (size > 0 && !charge_message(message, head->len + size))
        return false;
    g_byte_array_append(head, fragment->data, (guint)size);
    fragment->data += size;
    fragment->size -= size;
    return true;
}

/* Only received bytes are charged, because the untouched pages of the allocation use no memory. */
static bool append_payload(struct incoming_message *message, const struct message_fragment *fragment)
{
    size_t max_size = (size_t)message->session->service->options.limits.payload_bytes;
    size_t offset = get_payload_size(message), size = offset + fragment->size;
    size_t declared_size = size + MIN(fragment->remaining_size, SIZE_MAX / 2);
    if (declared_size > max_size)
        return error_set(&message->error, ERROR_LIMIT,
                         "a payload may have at most %zu bytes (payload_bytes), not %zu", max_size,
                         declared_size);
    if (!charge_message(message, message->head->len + size))
        return false;
    if (size > message->payload_capacity) {
        message->payload_capacity = CLAMP(2 * message->payload_capacity, declared_size, max_size);
        if (!shared_buffer_resize(&message->payload, message->payload_capacity))
            return error_set(&message->error, ERROR_SYSTEM, "out of memory for a payload of %zu bytes",
                             declared_size);
    }
    memcpy(message->payload->data + offset, fragment->data, fragment->size);
    message->payload->size = size;
    return true;
}

/* Runs on any thread. */
static void parse_message(struct incoming_message *message)
{
    struct error error;
    const char *json = message->json_size ? (const char *)message->head->data + get_prefix_size(message) : "";
    message->root = jsonrpc_parse_json(json, message->json_size, &error);
    message->root_bytes = jsonrpc_estimate_memory(message->root, SIZE_MAX);
    g_clear_pointer(&message->head, g_byte_array_unref);
    if (!message->root && !message->failed)
        message->error = error;
    message->failed |= !message->root;
}

static void schedule_session(struct session *session)
{
    if (session->inbox.ready_link.data)
        return;
    session->inbox.ready_link.data = session;
    g_queue_push_tail_link(&session->service->ready_inboxes, &session->inbox.ready_link);
}

static void run_parse_task(struct worker_task *task, G_GNUC_UNUSED size_t chunk_index)
{
    parse_message(task->owner);
}

static void on_parse_task_done(struct worker_task *task)
{
    struct incoming_message *message = task->owner;
    message->parsing = false;
    if (!message->session) {
        free_message(message);
        return;
    }
    /* The parsed form may be 80 times as large as the text. */
    budget_charge(message->session->service->request_budget, &message->claim, message->session->account_id,
                  message->claim.amount + message->root_bytes);
    schedule_session(message->session);
}

static void run_free_task(struct worker_task *task, G_GNUC_UNUSED size_t chunk_index)
{
    struct incoming_message *message = task->owner;
    json_decref(g_steal_pointer(&message->root));
}

static void on_free_task_done(struct worker_task *task)
{
    free_message(task->owner);
}

static void start_task(struct incoming_message *message, void (*run)(struct worker_task *, size_t),
                       void (*on_done)(struct worker_task *))
{
    message->task = (struct worker_task){.owner = message,
                                         .client_id = message->session->account_id,
                                         .chunk_count = 1,
                                         .run_chunk = run,
                                         .on_done = on_done};
    worker_pool_submit_task(message->session->service->workers, &message->task);
}

static void update_flow_control(struct session *session)
{
    bool paused = session->inbox.queued_bytes > MAX_QUEUED_BYTES;
    if (paused != session->inbox.paused && session->transport.set_paused)
        session->transport.set_paused(session->transport.user, paused);
    session->inbox.paused = paused;
}

static size_t get_queued_size(const struct incoming_message *message)
{
    return sizeof *message + message->json_size;
}

static void dispatch_request(struct incoming_message *message, json_t *value, size_t json_size)
{
    struct jsonrpc_request request;
    struct error error;
    bool valid = jsonrpc_read_request(&request, json_incref(value), &error);
    struct rpc_call *call = call_create(message->session, &request, json_size);
    call->parsed_bytes = message->root_bytes;
    if (message->batch) {
        size_t bytes = jsonrpc_estimate_memory(value, MAX_MEASURED_BYTES);
        call->parsed_bytes = bytes > MAX_MEASURED_BYTES ? message->root_bytes : bytes;
        call->batch = batch_ref(message->batch);
    }
    if (message->payload) {
        budget_release(&message->claim);
        call_set_payload(call, g_steal_pointer(&message->payload));
    }
    if (message->failed || !valid)
        call_send_error(call, message->failed ? &message->error : &error);
    else
        dispatch_call(call);
}

/* The message of a POST /capture holds only the params. */
static void wrap_capture_params(struct incoming_message *message)
{
    if (!message->failed && !json_is_object(message->root))
        message->failed =
            !error_set(&message->error, ERROR_PARAMS, "the body must be a JSON object with view and format");
    message->root =
        json_pack("{ss sn ss so*}", "jsonrpc", "2.0", "id", "method", "capture", "params", message->root);
}

/* Dispatches the next request of a parsed message. Returns true if it was the last. */
static bool dispatch_message(struct incoming_message *message)
{
    if (!message->session->id)
        wrap_capture_params(message);
    size_t request_count = json_array_size(message->root);
    if (request_count > 0 && !message->failed && !message->batch) {
        message->failed = !batch_validate(request_count, message->payload, &message->error);
        message->batch = message->failed ? NULL : batch_create(message->session);
    }
    if (!message->batch) {
        dispatch_request(message, message->root, message->json_size);
        return true;
    }
    dispatch_request(message, json_array_get(message->root, message->batch_index++),
                     message->json_size / MAX(request_count, 1));
    if (message->batch_index < request_count)
        return false;
    batch_unref(g_steal_pointer(&message->batch));
    return true;
}

static void run_next_request(struct session *session)
{
    struct incoming_message *message = g_queue_peek_head(&session->inbox.messages);
    if (message->head && message->json_size > MAX_INLINE_JSON_BYTES) {
        message->parsing = true;
        start_task(message, run_parse_task, on_parse_task_done);
        return;
    }
    if (message->head)
        parse_message(message);
    if (dispatch_message(message)) {
        g_queue_pop_head(&session->inbox.messages);
        session->inbox.queued_bytes -= get_queued_size(message);
        if (message->json_size > MAX_INLINE_JSON_BYTES)
            start_task(message, run_free_task, on_free_task_done);
        else
            free_message(message);
    }
    if (session->inbox.messages.length > 0)
        schedule_session(session);
}

static void run_timed_request(struct session *session)
{
    double start_ms = clock_get_ms();
    run_next_request(session);
    session->service->dispatch_ms += clock_get_ms() - start_ms;
}

void inbox_dispatch_queued(struct service *service)
{
    service->dispatch_ms = 0;
    while (service->ready_inboxes.head && service->dispatch_ms < TIME_SLICE_MS) {
        struct session *session = g_steal_pointer(&g_queue_pop_head_link(&service->ready_inboxes)->data);
        run_timed_request(session);
        update_flow_control(session);
    }
    service->dispatch_ms = 0;
}

static void queue_message(struct incoming_message *message)
{
    struct session *session = message->session;
    g_queue_push_tail(&session->inbox.messages, message);
    session->inbox.queued_bytes += get_queued_size(message);
    if (session->inbox.messages.length == 1 && session->service->dispatch_ms < TIME_SLICE_MS)
        run_timed_request(session);
    else if (session->inbox.messages.length == 1)
        schedule_session(session);
    update_flow_control(session);
}

static struct incoming_message *create_message(struct session *session, bool is_binary)
{
    struct incoming_message *message = g_new0(struct incoming_message, 1);
    message->session = session;
    message->is_binary = is_binary;
    message->head = g_byte_array_new();
    return message;
}

static bool append_fragment(struct incoming_message *message, struct message_fragment fragment)
{
    bool valid =
        append_head(message, &fragment) &&
        (!fragment.is_final || message->head->len == get_prefix_size(message) + message->json_size ||
         error_set(&message->error, ERROR_PARSE, "a binary message must start with the length of its JSON"));
    if (!valid) {
        g_clear_pointer(&message->head, g_byte_array_unref);
        message->json_size = 0;
        return false;
    }
    return fragment.size == 0 || append_payload(message, &fragment);
}

/* g_utf8_validate_len also rejects NUL, which is valid UTF-8. */
static bool is_valid_utf8(const GByteArray *bytes)
{
    const char *cursor = (const char *)bytes->data;
    for (size_t size = bytes->len; size > 0;) {
        const char *end;
        if (g_utf8_validate_len(cursor, size, &end) || *end != '\0')
            return end == cursor + size;
        size -= (size_t)(end + 1 - cursor);
        cursor = end + 1;
    }
    return true;
}

bool inbox_receive_fragment(struct session *session, const struct message_fragment *fragment)
{
    bool discarding = session->inbox.discarding;
    session->inbox.received_bytes += fragment->size;
    session->inbox.discarding = discarding && !fragment->is_final;
    if (discarding)
        return true;
    if (!session->inbox.partial)
        session->inbox.partial = create_message(session, fragment->is_binary);
    struct incoming_message *message = session->inbox.partial;
    if (!append_fragment(message, *fragment)) {
        message->failed = true;
        g_clear_pointer(&message->payload, shared_buffer_unref);
        session->inbox.discarding = !fragment->is_final;
    }
    bool is_websocket_text = session->id && !message->is_binary;
    if (!message->failed && fragment->is_final && is_websocket_text && !is_valid_utf8(message->head))
        return false;
    if (message->failed || fragment->is_final)
        queue_message(g_steal_pointer(&session->inbox.partial));
    return true;
}

size_t inbox_get_partial_bytes(const struct session *session)
{
    return session->inbox.partial ? session->inbox.partial->claim.amount : 0;
}

void inbox_clear(struct session *session)
{
    struct service *service = session->service;
    g_clear_pointer(&session->inbox.partial, free_message);
    if (session->inbox.ready_link.data)
        g_queue_unlink(&service->ready_inboxes, &session->inbox.ready_link);
    for (struct incoming_message *message; (message = g_queue_pop_head(&session->inbox.messages));) {
        message->session = NULL;
        if (message->batch)
            batch_unref(message->batch);
        if (message->parsing)
            worker_pool_cancel_task(service->workers, &message->task);
        else
            free_message(message);
    }
}
