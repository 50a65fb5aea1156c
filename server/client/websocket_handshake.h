/* The client side of the WebSocket opening handshake (RFC 6455, section 4.1). */
#pragma once

#include "server/client/endpoint.h"

/* Returns the HTTP request, and sets `expected_accept` to the required Sec-WebSocket-Accept value. Free both
 * with g_free(). */
char *websocket_build_handshake(const struct endpoint *endpoint, char **expected_accept);

/* `response_headers` ends before the blank line. The code is ERROR_FORBIDDEN if a retry cannot succeed. */
bool websocket_check_handshake(const char *response_headers, const char *expected_accept,
                               struct error *error);
