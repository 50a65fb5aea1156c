#include "server/http/connection.h"

void http_connection_set_timeout(struct http_connection *connection, int seconds)
{
    lws_set_timeout(connection->wsi, seconds ? PENDING_TIMEOUT_USER_OK : NO_PENDING_TIMEOUT, seconds);
}

void http_connection_abort(struct http_connection *connection)
{
    http_connection_set_timeout(connection, LWS_TO_KILL_ASYNC);
    lws_cancel_service(connection->server->context); /* lws checks timeouts only after I/O */
}

void http_connection_set_paused(struct http_connection *connection, bool paused)
{
    int change = paused ? LWS_RXFLOW_REASON_APPLIES_DISABLE : LWS_RXFLOW_REASON_APPLIES_ENABLE;
    lws_rx_flow_control(connection->wsi,
                        change | LWS_RXFLOW_REASON_USER_BOOL | LWS_RXFLOW_REASON_FLAG_PROCESS_NOW);
}

bool http_connection_write(struct http_connection *connection, void *data, size_t size,
                           enum lws_write_protocol kind)
{
    connection->server->totals.sent_bytes += size;
    return lws_write(connection->wsi, data, size, kind) >= 0;
}
