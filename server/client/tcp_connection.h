/* A TCP or TLS client connection on libuv. The raw client of libwebsockets 4.1 is unusable here: it never
 * completes a TLS handshake, and does not report a refused connection. Event loop thread only. */
#pragma once

#include <glib.h>
#include <openssl/ssl.h>
#include <uv.h>

#include "server/client/endpoint.h"

/* Creates a context that trusts the certificates in `ca_file`, or the system's if it is NULL. Free it with
 * SSL_CTX_free(). Returns NULL on failure. */
SSL_CTX *tcp_connection_create_tls_context(const char *ca_file, struct error *error);

/* Neither callback runs after tcp_connection_close(). */
struct tcp_connection_handler {
    void (*on_data)(void *user, const uint8_t *data, size_t size);
    /* May run before tcp_connection_open() returns. The code is ERROR_FORBIDDEN for an untrusted
     * certificate. */
    void (*on_error)(void *user, const struct error *error);
};

/* `tls_context` is required only if `endpoint->tls` is set. */
struct tcp_connection *tcp_connection_open(uv_loop_t *loop, const struct endpoint *endpoint,
                                           SSL_CTX *tls_context, const struct tcp_connection_handler *handler,
                                           void *user);
/* Copies `data`, and sends it once the connection is established. */
void tcp_connection_write(struct tcp_connection *connection, const void *data, size_t size);
/* Safe to call from a callback. The event loop frees the connection asynchronously. */
void tcp_connection_close(struct tcp_connection *connection);
