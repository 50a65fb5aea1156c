#include "server/http/lws_callbacks.h"

#include "server/http/headers.h"
#include "server/http/routes.h"
#include "server/http/websocket.h"

/* `upgrade` points into the parsed request. */
static bool confirm_upgrade(struct http_connection *connection, char *upgrade)
{
    if (http_has_header_value(connection->wsi, WSI_TOKEN_UPGRADE, "h2c")) {
        /* Java's client offers h2c by default, which would bypass these checks. lws cannot decline the
         * upgrade, but serves HTTP/1.1 if the protocol name is unknown, so overwrite the name. */
        upgrade[0] = '-';
        return true;
    }
    if (!http_has_header_value(connection->wsi, WSI_TOKEN_UPGRADE, "websocket"))
        return false; /* lws has already sent an error response */
    struct http_transaction *transaction = http_transaction_begin(connection);
    bool admitted = routes_check_upgrade(transaction);
    if (!admitted)
        http_transaction_write_unbuffered(transaction);
    http_transaction_end(transaction);
    return admitted;
}

/* lws 4.3 closes a connection whose next request arrives while a response is pending. A response that is
 * ready is therefore written at once, unless lws has body callbacks to make. */
static bool handle_request(struct http_connection *connection)
{
    struct http_transaction *transaction = http_transaction_begin(connection);
    routes_dispatch_request(transaction);
    bool has_body = !transaction->body_size_known ||
                    lws_hdr_total_length(connection->wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH) > 0;
    return has_body || http_transaction_write_response(transaction);
}

static void release_connection_state(struct http_connection *connection)
{
    http_transaction_end(connection->transaction);
    http_websocket_close(connection->websocket);
}

/* False to close the connection. */
static bool dispatch_event(struct http_connection *connection, enum lws_callback_reasons reason, void *data,
                           size_t size)
{
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        return !connection->transaction && handle_request(connection);
    case LWS_CALLBACK_HTTP_BODY:
        return connection->transaction && http_transaction_receive_body(connection->transaction, data, size);
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
        return connection->transaction && http_transaction_finish_body(connection->transaction);
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return !connection->transaction || http_transaction_write_response(connection->transaction);
    case LWS_CALLBACK_TIMER:
        if (connection->transaction)
            http_transaction_poll_stall(connection->transaction);
        return true;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return !connection->transaction && confirm_upgrade(connection, data);
    case LWS_CALLBACK_FILTER_PROTOCOL_CONNECTION: /* defense in depth: repeat the checks of confirm_upgrade()
                                                   */
        return auth_classify_origin(&connection->server->auth, connection->wsi) != ORIGIN_DENIED &&
               auth_authenticate_request(&connection->server->auth, connection->wsi, &connection->rights);
    case LWS_CALLBACK_ESTABLISHED:
        http_websocket_open(connection);
        return true;
    case LWS_CALLBACK_RECEIVE:
        if (connection->websocket)
            http_websocket_receive(connection->websocket, data, size);
        return true;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return connection->websocket && http_websocket_write(connection->websocket);
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE: /* lws echoes the close frame unless it acknowledges the
                                                  server's */
        return !http_websocket_has_sent_close(connection->websocket);
    case LWS_CALLBACK_RAW_ADOPT: /* CONNECT */
        return false;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
        release_connection_state(connection);
        return true;
    case LWS_CALLBACK_WSI_DESTROY:
        release_connection_state(connection);
        http_server_remove_connection(connection);
        return true;
    default:
        return true;
    }
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, G_GNUC_UNUSED void *user_data,
                    void *data, size_t size)
{
    struct http_connection *connection = wsi ? lws_get_opaque_user_data(wsi) : NULL;
    return !connection || dispatch_event(connection, reason, data, size) ? 0 : -1;
}

const struct lws_protocols http_protocols[] = {
    {
        .name = "shadecast",
        .callback = on_event,
        .rx_buffer_size = 16 * KIB,
        .tx_packet_size = MAX_WRITE_BYTES + SHARED_BUFFER_HEADROOM, /* the default sends 4 KB at a time */
    },
    {0},
};
