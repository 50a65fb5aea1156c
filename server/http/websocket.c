#include "server/http/websocket.h"

#include "common/base/log.h"

enum { CLOSE_TIMEOUT_SECONDS = 2, MAX_FRAMES_PER_WRITE = 32 };

struct http_websocket {
    struct http_connection *connection;
    struct session *session;
    struct jsonrpc_message *queue_head, *queue_tail;
    size_t head_sent_bytes;                 /* bytes of queue_head already written */
    size_t unsent_bytes, unsent_json_bytes; /* of the queued messages, each counted until it is complete */
    GList pacer_link;
    enum lws_close_status failure_status; /* if not 0, the close frame is sent ahead of the queue */
    bool close_frame_sent;
    bool closed; /* no further messages are sent or dispatched */
};

static void update_shutdown_timeout(struct http_websocket *websocket)
{
    if (websocket->connection->server->state != HTTP_SERVER_SERVING && !websocket->closed) {
        bool waiting = websocket->queue_head || lws_partial_buffered(websocket->connection->wsi);
        http_connection_set_timeout(websocket->connection, waiting ? SHUTDOWN_WRITE_TIMEOUT_SECONDS : 0);
    }
}

static void request_write(struct http_websocket *websocket)
{
    struct http_connection *connection = websocket->connection;
    write_pacer_request_write(&connection->server->write_pacer, &websocket->pacer_link, connection->wsi);
}

static size_t get_json_size(const struct jsonrpc_message *message)
{
    return message->payload_is_json ? jsonrpc_get_message_size(message) : message->json_size;
}

static void disconnect_client(void *user_data)
{
    struct http_websocket *websocket = user_data;
    websocket->closed = true;
    http_connection_abort(websocket->connection);
}

static void enqueue_message(void *user_data, struct jsonrpc_message *message)
{
    struct http_websocket *websocket = user_data;
    /* Payloads are excluded from the limit, because the session applies backpressure to images. */
    if (!websocket->closed && websocket->unsent_json_bytes > LIMIT_UNREAD_BYTES) {
        log_warning("closing a WebSocket whose send queue exceeds the unread_bytes limit of %d",
                    LIMIT_UNREAD_BYTES);
        disconnect_client(websocket);
    }
    if (websocket->closed) {
        jsonrpc_free_message(message);
        return;
    }
    websocket->unsent_bytes += jsonrpc_get_message_size(message);
    websocket->unsent_json_bytes += get_json_size(message);
    message->next = NULL;
    *(websocket->queue_head ? &websocket->queue_tail->next : &websocket->queue_head) = message;
    websocket->queue_tail = message;
    if (websocket->queue_head == message) {
        update_shutdown_timeout(websocket);
        request_write(websocket);
    }
}

static size_t get_unsent_bytes(void *user_data)
{
    const struct http_websocket *websocket = user_data;
    return websocket->unsent_bytes;
}

static void set_paused(void *user_data, bool paused)
{
    const struct http_websocket *websocket = user_data;
    http_connection_set_paused(websocket->connection, paused);
}

void http_websocket_open(struct http_connection *connection)
{
    struct http_websocket *websocket = g_new0(struct http_websocket, 1);
    websocket->connection = connection;
    connection->websocket = websocket;
    struct session_transport transport = {
        .user = websocket,
        .send = enqueue_message,
        .get_unsent_bytes = get_unsent_bytes,
        .set_paused = set_paused,
        .disconnect = disconnect_client,
    };
    websocket->session = session_open(connection->server->service, &transport, connection->rights);
}

void http_websocket_receive(struct http_websocket *websocket, const void *data, size_t size)
{
    struct lws *wsi = websocket->connection->wsi;
    lws_validity_confirmed(wsi); /* by default only a pong resets the idle timeout */
    struct message_fragment fragment = {
        .data = size ? data : "",
        .size = size,
        .remaining_size = lws_remaining_packet_payload(wsi),
        .is_binary = lws_frame_is_binary(wsi),
        .is_final = lws_is_final_fragment(wsi),
    };
    if (websocket->closed || session_receive_fragment(websocket->session, &fragment))
        return;
    /* RFC 6455, section 8.1. */
    websocket->closed = true;
    websocket->failure_status = LWS_CLOSE_STATUS_INVALID_PAYLOAD;
    http_connection_set_timeout(websocket->connection, CLOSE_TIMEOUT_SECONDS);
    request_write(websocket);
}

/* Writes the next `size` bytes of queue_head as one frame. lws overwrites the LWS_PRE bytes before `data`
 * with the frame header. They may belong to a payload shared with another client, so save and restore
 * them. */
static bool write_frame(struct http_websocket *websocket, uint8_t *data, size_t size)
{
    const struct jsonrpc_message *message = websocket->queue_head;
    enum lws_write_protocol kind = lws_write_ws_flags(
        jsonrpc_is_binary(message) ? LWS_WRITE_BINARY : LWS_WRITE_TEXT, websocket->head_sent_bytes == 0,
        websocket->head_sent_bytes + size == jsonrpc_get_message_size(message));
    uint8_t saved_bytes[LWS_PRE];
    memcpy(saved_bytes, data - LWS_PRE, LWS_PRE);
    bool written = http_connection_write(websocket->connection, data, size, kind);
    memcpy(data - LWS_PRE, saved_bytes, LWS_PRE);
    websocket->head_sent_bytes += size;
    return written;
}

/* Puts the JSON in the payload's headroom if it fits, so that an image is sent as one frame without a
 * copy. */
static bool write_first_fragment(struct http_websocket *websocket)
{
    const struct jsonrpc_message *message = websocket->queue_head;
    struct shared_buffer *payload = message->payload;
    size_t prefix_size = jsonrpc_is_binary(message) ? JSONRPC_PREFIX_BYTES : 0;
    size_t head_size = prefix_size + message->json_size;
    bool fits = payload && LWS_PRE + head_size <= SHARED_BUFFER_HEADROOM;
    g_autofree uint8_t *allocated = fits ? NULL : g_malloc0(LWS_PRE + head_size);
    uint8_t *head =
        fits ? (uint8_t *)payload + offsetof(struct shared_buffer, data) - head_size : allocated + LWS_PRE;
    memcpy(head, &(uint32_t){GUINT32_TO_LE(message->json_size)}, prefix_size);
    memcpy(head + prefix_size, message->json, message->json_size);
    return write_frame(websocket, head, head_size + (fits ? MIN(payload->size, MAX_WRITE_BYTES) : 0));
}

static bool write_next_fragment(struct http_websocket *websocket)
{
    struct shared_buffer *payload = websocket->queue_head->payload;
    size_t remaining = jsonrpc_get_message_size(websocket->queue_head) - websocket->head_sent_bytes;
    return write_frame(websocket, payload->data + payload->size - remaining, MIN(remaining, MAX_WRITE_BYTES));
}

static void dequeue_message(struct http_websocket *websocket)
{
    struct jsonrpc_message *message = websocket->queue_head;
    websocket->queue_head = message->next;
    websocket->head_sent_bytes = 0;
    websocket->unsent_bytes -= jsonrpc_get_message_size(message);
    websocket->unsent_json_bytes -= get_json_size(message);
    jsonrpc_free_message(message);
}

/* Writes the close frame raw: on libuv, Debian's lws disconnects before sending the frame requested by
 * lws_close_reason. The connection ends on the client's close frame or after CLOSE_TIMEOUT_SECONDS. */
static bool send_close_frame(struct http_websocket *websocket, enum lws_close_status status)
{
    uint8_t frame[LWS_PRE + 4] = {[LWS_PRE] = 0x88, 2, status >> 8, status & 0xff};
    websocket->closed = websocket->close_frame_sent = true;
    http_connection_set_timeout(websocket->connection, CLOSE_TIMEOUT_SECONDS);
    return http_connection_write(websocket->connection, frame + LWS_PRE, sizeof frame - LWS_PRE,
                                 LWS_WRITE_RAW);
}

bool http_websocket_write(struct http_websocket *websocket)
{
    struct lws *wsi = websocket->connection->wsi;
    bool closing = websocket->connection->server->state == HTTP_SERVER_CLOSING;
    if (websocket->failure_status && !websocket->close_frame_sent)
        return send_close_frame(websocket, websocket->failure_status);
    if (websocket->closed)
        return true;
    if (closing && !websocket->queue_head)
        return send_close_frame(websocket, LWS_CLOSE_STATUS_GOINGAWAY);
    /* Limit each callback, for fairness among connections. */
    size_t sent_bytes = 0;
    for (int count = 0; websocket->queue_head && sent_bytes < MAX_WRITE_BYTES &&
                        count < MAX_FRAMES_PER_WRITE && !lws_partial_buffered(wsi);
         count++) {
        size_t offset = websocket->head_sent_bytes;
        if (!(offset ? write_next_fragment(websocket) : write_first_fragment(websocket)))
            return false;
        sent_bytes += websocket->head_sent_bytes - offset;
        if (websocket->head_sent_bytes == jsonrpc_get_message_size(websocket->queue_head))
            dequeue_message(websocket);
    }
    update_shutdown_timeout(websocket);
    if (websocket->queue_head || closing)
        request_write(websocket);
    if (sent_bytes > 0)
        session_notify_sent(websocket->session, sent_bytes);
    return true;
}

bool http_websocket_has_sent_close(const struct http_websocket *websocket)
{
    return websocket && websocket->close_frame_sent;
}

void http_websocket_drain(struct http_websocket *websocket)
{
    /* Set the timeout even if the queue is empty: a socket with a full kernel buffer never becomes
     * writable. */
    if (!websocket->closed)
        http_connection_set_timeout(websocket->connection, SHUTDOWN_WRITE_TIMEOUT_SECONDS);
    lws_callback_on_writable(websocket->connection->wsi);
}

void http_websocket_close(struct http_websocket *websocket)
{
    if (!websocket)
        return;
    websocket->closed = true;
    write_pacer_cancel_write(&websocket->connection->server->write_pacer, &websocket->pacer_link);
    session_close(websocket->session);
    while (websocket->queue_head)
        dequeue_message(websocket);
    websocket->connection->websocket = NULL;
    g_free(websocket);
}
