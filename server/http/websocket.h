/* The WebSocket transport of a session: reassembles incoming messages and queues outgoing ones. */
#pragma once

#include "server/http/connection.h"

/* Opens a session and sets connection->websocket. */
void http_websocket_open(struct http_connection *connection);
void http_websocket_receive(struct http_websocket *websocket, const void *data, size_t size);
/* False if the connection must close. */
bool http_websocket_write(struct http_websocket *websocket);
/* Accepts NULL. */
bool http_websocket_has_sent_close(const struct http_websocket *websocket);
/* Call when the server enters a shutdown state. */
void http_websocket_drain(struct http_websocket *websocket);
/* Closes the session. Accepts NULL. */
void http_websocket_close(struct http_websocket *websocket);
