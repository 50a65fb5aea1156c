#include "server/client/tcp_connection.h"

#include <openssl/err.h>

struct tcp_connection {
    uv_loop_t *loop;
    const struct tcp_connection_handler *handler; /* NULL once closed or failed */
    void *user;
    int ref_count; /* held by the owner, the DNS lookup and the socket */
    uv_getaddrinfo_t lookup;
    struct addrinfo *addresses, *next_address;
    uv_tcp_t socket;
    uv_connect_t connect_request;
    bool has_socket, connected;
    SSL *tls;                   /* uses memory BIOs, which this file connects to the socket */
    GByteArray *pending_output; /* buffered until the connection and the TLS handshake complete */
    uint8_t buffer[512 * 1024];
};

struct tcp_write_request {
    uv_write_t request;
    char bytes[];
};

SSL_CTX *tcp_connection_create_tls_context(const char *ca_file, struct error *error)
{
    SSL_CTX *tls_context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_verify(tls_context, SSL_VERIFY_PEER, NULL);
    if (ca_file ? SSL_CTX_load_verify_file(tls_context, ca_file)
                : SSL_CTX_set_default_verify_paths(tls_context))
        return tls_context;
    SSL_CTX_free(tls_context);
    error_set(error, ERROR_SYSTEM, "cannot read PEM certificates from %s",
              ca_file ? ca_file : "the system trust store");
    return NULL;
}

static void unref_connection(struct tcp_connection *connection)
{
    if (--connection->ref_count)
        return;
    uv_freeaddrinfo(connection->addresses);
    SSL_free(connection->tls);
    g_byte_array_unref(connection->pending_output);
    g_free(connection);
}

static void report_failure(struct tcp_connection *connection, enum error_code code, const char *operation,
                           const char *cause)
{
    const struct tcp_connection_handler *handler = g_steal_pointer(&connection->handler);
    struct error error;
    error_set(&error, code, "%s: %s", operation, cause ? cause : "unknown cause");
    if (handler)
        handler->on_error(connection->user, &error);
}

/* Write errors are ignored, because on_read() reports a broken connection. */
static void on_sent(uv_write_t *request, G_GNUC_UNUSED int status)
{
    g_free(request);
}

static void send_bytes(struct tcp_connection *connection, const void *data, size_t size)
{
    if (!size)
        return;
    struct tcp_write_request *pending_write = g_malloc(sizeof *pending_write + size);
    memcpy(pending_write->bytes, data, size);
    uv_buf_t buffer = uv_buf_init(pending_write->bytes, size);
    if (uv_write(&pending_write->request, (uv_stream_t *)&connection->socket, &buffer, 1, on_sent) != 0)
        g_free(pending_write);
}

static void flush_output(struct tcp_connection *connection)
{
    GByteArray *pending_output = connection->pending_output;
    if (!connection->connected || !connection->handler)
        return;
    if (!connection->tls) {
        send_bytes(connection, pending_output->data, pending_output->len);
        g_byte_array_set_size(pending_output, 0);
        return;
    }
    if (pending_output->len && SSL_is_init_finished(connection->tls) &&
        SSL_write(connection->tls, pending_output->data, (int)pending_output->len) > 0)
        g_byte_array_set_size(pending_output, 0);
    char *records;
    long size = BIO_get_mem_data(SSL_get_wbio(connection->tls), &records);
    send_bytes(connection, records, size);
    (void)BIO_reset(SSL_get_wbio(connection->tls));
}

/* SSL_read() also advances the handshake. */
static void read_tls(struct tcp_connection *connection)
{
    int size = 0;
    ERR_clear_error();
    while (connection->handler &&
           (size = SSL_read(connection->tls, connection->buffer, sizeof connection->buffer)) > 0)
        connection->handler->on_data(connection->user, connection->buffer, size);
    long verify_result = SSL_get_verify_result(connection->tls);
    if (verify_result != X509_V_OK)
        report_failure(connection, ERROR_FORBIDDEN, "the TLS certificate is not trusted (see --ca-file)",
                       X509_verify_cert_error_string(verify_result));
    else if (SSL_get_error(connection->tls, size) == SSL_ERROR_SSL)
        report_failure(connection, ERROR_SYSTEM, "TLS failed", ERR_reason_error_string(ERR_get_error()));
    flush_output(connection);
}

static void on_allocate(uv_handle_t *socket, G_GNUC_UNUSED size_t suggested_size, uv_buf_t *buffer)
{
    struct tcp_connection *connection = socket->data;
    *buffer = uv_buf_init((char *)connection->buffer, sizeof connection->buffer);
}

static void on_read(uv_stream_t *socket, ssize_t size, G_GNUC_UNUSED const uv_buf_t *buffer)
{
    struct tcp_connection *connection = socket->data;
    if (size < 0) {
        report_failure(connection, ERROR_SYSTEM, "the connection was lost", uv_strerror((int)size));
    } else if (connection->tls) {
        BIO_write(SSL_get_rbio(connection->tls), connection->buffer, (int)size);
        read_tls(connection);
    } else if (connection->handler) {
        connection->handler->on_data(connection->user, connection->buffer, size);
    }
}

static void try_next_address(struct tcp_connection *connection);

static void on_socket_closed(uv_handle_t *socket)
{
    struct tcp_connection *connection = socket->data;
    if (connection->handler)
        try_next_address(connection);
    unref_connection(connection);
}

static void close_socket(struct tcp_connection *connection)
{
    if (connection->has_socket)
        uv_close((uv_handle_t *)&connection->socket, on_socket_closed);
    connection->has_socket = false;
}

static void on_connected(uv_connect_t *request, int status)
{
    struct tcp_connection *connection = request->data;
    if (status != 0 && !connection->next_address)
        report_failure(connection, ERROR_SYSTEM, "cannot connect", uv_strerror(status));
    if (status != 0) {
        close_socket(connection);
        return;
    }
    connection->connected = true;
    uv_read_start((uv_stream_t *)&connection->socket, on_allocate, on_read);
    if (connection->tls)
        read_tls(connection);
    flush_output(connection);
}

static void try_next_address(struct tcp_connection *connection)
{
    const struct addrinfo *address = connection->next_address;
    connection->next_address = address->ai_next;
    uv_tcp_init(connection->loop, &connection->socket);
    uv_tcp_nodelay(&connection->socket, true);
    connection->socket.data = connection->connect_request.data = connection;
    connection->has_socket = true;
    connection->ref_count++;
    int status =
        uv_tcp_connect(&connection->connect_request, &connection->socket, address->ai_addr, on_connected);
    if (status != 0)
        on_connected(&connection->connect_request, status);
}

static void on_resolved(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    struct tcp_connection *connection = lookup->data;
    connection->addresses = connection->next_address = addresses;
    if (status != 0)
        report_failure(connection, ERROR_SYSTEM, "cannot resolve the host name", uv_strerror(status));
    else if (connection->handler)
        try_next_address(connection);
    unref_connection(connection);
}

static SSL *start_tls(SSL_CTX *tls_context, const char *host)
{
    SSL *tls = SSL_new(tls_context);
    SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(tls);
    SSL_set1_host(tls, host); /* accepts a host name or an IP address */
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(tls, host);
    return tls;
}

struct tcp_connection *tcp_connection_open(uv_loop_t *loop, const struct endpoint *endpoint,
                                           SSL_CTX *tls_context, const struct tcp_connection_handler *handler,
                                           void *user)
{
    struct tcp_connection *connection = g_new0(struct tcp_connection, 1);
    connection->loop = loop;
    connection->handler = handler;
    connection->user = user;
    connection->ref_count = 2;
    connection->lookup.data = connection;
    connection->pending_output = g_byte_array_new();
    connection->tls = endpoint->tls ? start_tls(tls_context, endpoint->host) : NULL;
    g_autofree char *port = g_strdup_printf("%d", endpoint->port);
    int status = uv_getaddrinfo(loop, &connection->lookup, on_resolved, endpoint->host, port,
                                &(struct addrinfo){.ai_socktype = SOCK_STREAM});
    if (status != 0)
        on_resolved(&connection->lookup, status, NULL);
    return connection;
}

void tcp_connection_write(struct tcp_connection *connection, const void *data, size_t size)
{
    g_byte_array_append(connection->pending_output, data, size);
    flush_output(connection);
}

void tcp_connection_close(struct tcp_connection *connection)
{
    connection->handler = NULL;
    close_socket(connection);
    unref_connection(connection);
}
