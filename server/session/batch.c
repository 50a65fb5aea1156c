#include "server/session/batch.h"

#include "server/session/session_io.h"

/* Bounds the array's memory and the time to copy it. */
enum { MAX_RESPONSE_BYTES = 8 * MIB };

struct rpc_batch {
    struct session *session;
    int ref_count;
    GString *responses; /* the array without its closing bracket; empty before the first response */
    struct budget_claim claim;
};

bool batch_validate(size_t request_count, const struct shared_buffer *payload, struct error *error)
{
    if (payload)
        return error_set(error, ERROR_REQUEST, "a batch cannot have a payload; send that request alone");
    return request_count <= LIMIT_REQUESTS ||
           error_set(error, ERROR_LIMIT, "a batch may have at most %d requests (requests_in_flight), not %zu",
                     LIMIT_REQUESTS, request_count);
}

struct rpc_batch *batch_create(struct session *session)
{
    struct rpc_batch *batch = g_new(struct rpc_batch, 1);
    *batch = (struct rpc_batch){.session = session, .ref_count = 1, .responses = g_string_new(NULL)};
    return batch;
}

struct rpc_batch *batch_ref(struct rpc_batch *batch)
{
    batch->ref_count++;
    return batch;
}

static void flush_responses(struct rpc_batch *batch)
{
    budget_release(&batch->claim);
    if (batch->responses->len == 0)
        return;
    g_string_append_c(batch->responses, ']');
    session_send_message(batch->session, jsonrpc_create_batch_response(batch->responses));
    batch->responses = g_string_new(NULL);
}

void batch_unref(struct rpc_batch *batch)
{
    if (--batch->ref_count > 0)
        return;
    flush_responses(batch);
    g_string_free(batch->responses, TRUE);
    g_free(batch);
}

void batch_add_response(struct rpc_batch *batch, struct jsonrpc_message *message)
{
    struct session *session = batch->session;
    if (!message->is_reply || jsonrpc_is_binary(message)) {
        session_send_message(session, message);
        return;
    }
    g_string_append_c(batch->responses, batch->responses->len ? ',' : '[');
    g_string_append_len(batch->responses, message->json, (gssize)message->json_size);
    if (message->payload)
        g_string_append_len(batch->responses, (const char *)message->payload->data,
                            (gssize)message->payload->size);
    jsonrpc_free_message(message);
    /* Past the limits the responses arrive in several arrays, so that none is lost. */
    if (batch->responses->len > MAX_RESPONSE_BYTES ||
        !budget_try_acquire(session->service->request_budget, &batch->claim, session->account_id,
                            batch->responses->len))
        flush_responses(batch);
}
