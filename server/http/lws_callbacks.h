/* Dispatches libwebsockets callbacks to each connection's HTTP transaction or WebSocket. */
#pragma once

#include <libwebsockets.h>

extern const struct lws_protocols http_protocols[];
