/* A server's parsed URL and access token. */
#pragma once

#include "common/base/error.h"

struct endpoint {
    char *name; /* the URL without its token, for messages */
    char *host;
    int port;
    bool tls;
    char *path;  /* of the WebSocket, percent-encoded */
    char *token; /* or NULL */
};

/* Parses an http, https, ws or wss URL, with an optional path and #token= fragment. `token`, which may be
 * NULL, is the default for a URL without one. Call endpoint_clear() even on failure. */
bool endpoint_parse(struct endpoint *endpoint, const char *url, const char *token, struct error *error);
void endpoint_clear(struct endpoint *endpoint);
