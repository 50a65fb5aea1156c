#include "server/client/rpc_connection.h"

#include "common/protocol/jsonrpc.h"
#include "server/client/websocket_frame.h"
#include "server/client/websocket_handshake.h"

/* Timeouts count timer ticks, not wall-clock time, because the event loop does not run while its owner is
 * busy. */
enum {
    TICK_MS = 5000,
    PING_TICKS = 2,
    CONNECT_TIMEOUT_TICKS = 3,
    IDLE_TIMEOUT_TICKS = 6,
    MAX_HEADER_BYTES = 32 * 1024
};

struct rpc_connection {
    const struct rpc_connection_handler *handler; /* NULL once closed */
    void *user;
    struct tcp_connection *tcp;
    uv_timer_t timer;
    int idle_ticks;
    char *expected_accept;
    GString *response_headers; /* the partial handshake response; NULL once open */
    struct websocket_parser parser;
    bool failed;
    struct error error;
};

static void on_failure_timer(uv_timer_t *timer)
{
    struct rpc_connection *connection = timer->data;
    connection->handler->on_disconnect(connection->user, &connection->error);
}

/* Schedules on_disconnect. The caller has set `connection->error`. */
static void mark_failed(struct rpc_connection *connection)
{
    connection->failed = true;
    if (connection->handler)
        uv_timer_start(&connection->timer, on_failure_timer, 0, 0);
}

G_GNUC_PRINTF(2, 3) static void fail_connection(struct rpc_connection *connection, const char *format, ...)
{
    if (connection->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(&connection->error, ERROR_SYSTEM, "%s", cause);
    mark_failed(connection);
}

static void send_frame(struct rpc_connection *connection, enum websocket_opcode opcode, const void *data,
                       size_t size)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    websocket_append_frame(frame, opcode, data, size);
    tcp_connection_write(connection->tcp, frame->data, frame->len);
}

static void on_tick(uv_timer_t *timer)
{
    struct rpc_connection *connection = timer->data;
    int timeout_ticks = connection->response_headers ? CONNECT_TIMEOUT_TICKS : IDLE_TIMEOUT_TICKS;
    if (++connection->idle_ticks >= timeout_ticks)
        fail_connection(connection, "no reply within the %d s timeout", timeout_ticks * TICK_MS / 1000);
    else if (!connection->response_headers && connection->idle_ticks >= PING_TICKS)
        send_frame(connection, OPCODE_PING, "", 0);
}

static void dispatch_message(struct rpc_connection *connection, GBytes *bytes, bool binary)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    const char *json = (const char *)data;
    size_t json_size = size;
    struct error ignored;
    json_auto_t *message = !binary || jsonrpc_split_binary(data, size, &json, &json_size, &ignored)
                               ? json_loadb(json, json_size, 0, NULL)
                               : NULL;
    if (!json_is_object(message)) {
        fail_connection(connection, "received a %zu-byte message that is not JSON-RPC", size);
        return;
    }
    size_t start = JSONRPC_PREFIX_BYTES + json_size;
    g_autoptr(GBytes) payload = binary ? g_bytes_new_from_bytes(bytes, start, size - start) : NULL;
    connection->handler->on_message(connection->user, message, payload);
}

static void on_frame(void *user, enum websocket_opcode opcode, GBytes *data)
{
    struct rpc_connection *connection = user;
    g_autoptr(GBytes) bytes = data;
    if (connection->failed || !connection->handler)
        return;
    if (opcode == OPCODE_PING)
        send_frame(connection, OPCODE_PONG, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    else if (opcode == OPCODE_CLOSE)
        fail_connection(connection, "the server closed the WebSocket");
    else if (opcode != OPCODE_PONG)
        dispatch_message(connection, bytes, opcode == OPCODE_BINARY);
}

static bool read_handshake_response(struct rpc_connection *connection, const uint8_t *data, size_t size)
{
    g_string_append_len(connection->response_headers, (const char *)data, (gssize)size);
    char *end = strstr(connection->response_headers->str, "\r\n\r\n");
    if (!end)
        return connection->response_headers->len < MAX_HEADER_BYTES ||
               error_set(&connection->error, ERROR_FORBIDDEN,
                         "the handshake response has no end of HTTP headers within %d bytes",
                         MAX_HEADER_BYTES);
    *end = '\0';
    if (!websocket_check_handshake(connection->response_headers->str, connection->expected_accept,
                                   &connection->error))
        return false;
    g_autoptr(GString) response_headers = g_steal_pointer(&connection->response_headers);
    if (connection->handler->on_open)
        connection->handler->on_open(connection->user);
    const char *rest = end + strlen("\r\n\r\n");
    return websocket_parser_feed(&connection->parser, (const uint8_t *)rest,
                                 response_headers->str + response_headers->len - rest, &connection->error);
}

static void on_received(void *user, const uint8_t *data, size_t size)
{
    struct rpc_connection *connection = user;
    connection->idle_ticks = 0;
    if (!connection->failed &&
        !(connection->response_headers
              ? read_handshake_response(connection, data, size)
              : websocket_parser_feed(&connection->parser, data, size, &connection->error)))
        mark_failed(connection);
}

static void on_failed(void *user, const struct error *error)
{
    struct rpc_connection *connection = user;
    if (connection->failed)
        return;
    connection->error = *error;
    mark_failed(connection);
}

struct rpc_connection *rpc_connection_open(uv_loop_t *loop, const struct endpoint *endpoint,
                                           SSL_CTX *tls_context, const struct rpc_connection_handler *handler,
                                           void *user)
{
    static const struct tcp_connection_handler tcp_handler = {on_received, on_failed};
    struct rpc_connection *connection = g_new(struct rpc_connection, 1);
    *connection = (struct rpc_connection){
        .handler = handler,
        .user = user,
        .timer.data = connection,
        .response_headers = g_string_new(NULL),
        .parser = {.on_frame = on_frame, .user = connection},
    };
    uv_timer_init(loop, &connection->timer);
    uv_timer_start(&connection->timer, on_tick, TICK_MS, TICK_MS);
    connection->tcp = tcp_connection_open(loop, endpoint, tls_context, &tcp_handler, connection);
    g_autofree char *request = websocket_build_handshake(endpoint, &connection->expected_accept);
    tcp_connection_write(connection->tcp, request, strlen(request));
    return connection;
}

void rpc_connection_send(struct rpc_connection *connection, json_int_t id, const char *method, json_t *params)
{
    rpc_connection_send_payload(connection, id, method, params, NULL);
}

void rpc_connection_send_payload(struct rpc_connection *connection, json_int_t id, const char *method,
                                 json_t *params, GBytes *payload)
{
    json_auto_t *request = json_pack("{ss ss sO*}", "jsonrpc", "2.0", "method", method, "params", params);
    if (id)
        json_object_set_new(request, "id", json_integer(id));
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    if (!payload) {
        send_frame(connection, OPCODE_TEXT, text, strlen(text));
        return;
    }
    uint32_t prefix = GUINT32_TO_LE(strlen(text));
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_byte_array_append(message, (const uint8_t *)&prefix, sizeof prefix);
    g_byte_array_append(message, (const uint8_t *)text, strlen(text));
    g_byte_array_append(message, g_bytes_get_data(payload, NULL), g_bytes_get_size(payload));
    send_frame(connection, OPCODE_BINARY, message->data, message->len);
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct rpc_connection *connection = timer->data;
    websocket_parser_clear(&connection->parser);
    if (connection->response_headers)
        g_string_free(connection->response_headers, TRUE);
    g_free(connection->expected_accept);
    g_free(connection);
}

void rpc_connection_close(struct rpc_connection *connection)
{
    connection->handler = NULL;
    tcp_connection_close(connection->tcp);
    uv_close((uv_handle_t *)&connection->timer, on_timer_closed);
}
