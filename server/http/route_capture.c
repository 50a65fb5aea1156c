/* POST /capture: opens a session for the duration of one request. */
#include "server/http/routes.h"

struct http_capture_request {
    struct http_transaction *transaction;
    struct session *session;
};

static void on_message(void *user_data, struct jsonrpc_message *message)
{
    struct http_capture_request *capture = user_data;
    if (message->error_code) {
        json_auto_t *reply = json_loadb(message->json, message->json_size, 0, NULL);
        struct error error;
        jsonrpc_read_error(reply, &error);
        http_transaction_reject(capture->transaction, 0, &error);
    } else {
        http_transaction_respond(capture->transaction, HTTP_STATUS_OK, shared_buffer_ref(message->payload));
    }
    jsonrpc_free_message(message);
}

static size_t get_unsent_bytes(void *user_data)
{
    const struct shared_buffer *payload = ((struct http_capture_request *)user_data)->transaction->payload;
    return payload ? payload->size : 0;
}

static void disconnect_client(void *user_data)
{
    http_connection_abort(((struct http_capture_request *)user_data)->transaction->connection);
}

static void on_sent(void *state, size_t size)
{
    struct http_capture_request *capture = state;
    session_notify_sent(capture->session, size);
}

static void on_body_chunk(void *state, const void *data, size_t size)
{
    const struct http_capture_request *capture = state;
    size_t remaining_size = (size_t)capture->transaction->body_remaining;
    session_receive_fragment(capture->session, &(struct message_fragment){.data = data,
                                                                          .size = size,
                                                                          .remaining_size = remaining_size,
                                                                          .is_final = remaining_size == 0});
}

static void on_body_end(void *state)
{
    if (((struct http_capture_request *)state)->transaction->body_size == 0)
        on_body_chunk(state, "{}", strlen("{}"));
}

static void on_release(void *state)
{
    struct http_capture_request *capture = state;
    session_close(capture->session);
    g_free(capture);
}

void route_post_capture(struct http_transaction *transaction, G_GNUC_UNUSED const char *path_suffix)
{
    static const struct http_transaction_handler handler = {on_body_chunk, on_body_end, on_release, on_sent};
    struct error error;
    if (!jsonrpc_check_size((size_t)transaction->body_size, &error)) {
        http_transaction_reject(transaction, 0, &error);
        return;
    }
    struct http_capture_request *capture = g_new0(struct http_capture_request, 1);
    capture->transaction = transaction;
    struct session_transport transport = {.user = capture,
                                          .send = on_message,
                                          .get_unsent_bytes = get_unsent_bytes,
                                          .disconnect = disconnect_client};
    capture->session = session_open_capture(transaction->connection->server->service, &transport);
    http_transaction_set_handler(transaction, &handler, capture);
}
