#include "server/http/http_server.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "common/base/log.h"
#include "server/http/disconnect_pacer.h"
#include "server/http/lws_callbacks.h"
#include "server/http/transaction.h"
#include "server/http/websocket.h"
#include "server/registry/scene_registry.h"

enum {
    MAX_HEADER_BYTES = 32 * 1024, /* includes cookies set by other servers on localhost */
    READ_BUFFER_BYTES = 256 * 1024,
    HEADER_TIMEOUT_SECONDS = 10,
    IDLE_TIMEOUT_SECONDS = 30,
};

/* Validates the certificate and key up front: lws reports no cause, and cannot shut down cleanly after
 * rejecting them. */
static bool check_certificate(const struct http_server_options *options, struct error *error)
{
    const char *paths[] = {options->certificate, options->key};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (access(paths[i], R_OK) != 0)
            return error_set(error, ERROR_SYSTEM, "cannot read %s: %s", paths[i], g_strerror(errno));
    SSL_CTX *ssl_context = SSL_CTX_new(TLS_server_method());
    SSL_CTX_set_default_passwd_cb_userdata(ssl_context, ""); /* suppress the passphrase prompt */
    bool usable = SSL_CTX_use_certificate_chain_file(ssl_context, options->certificate) == 1 &&
                  SSL_CTX_use_PrivateKey_file(ssl_context, options->key, SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(ssl_context) == 1;
    SSL_CTX_free(ssl_context);
    return usable ||
           error_set(error, ERROR_SYSTEM, "%s and %s are not a PEM certificate and its unencrypted key: %s",
                     options->certificate, options->key, ERR_reason_error_string(ERR_get_error()));
}

static bool create_context(struct http_server *server, struct error *error)
{
    const struct http_server_options *options = &server->options;
    server->heartbeat = (lws_retry_bo_t){.secs_since_valid_ping = options->heartbeat_seconds,
                                         .secs_since_valid_hangup = 3 * options->heartbeat_seconds};
    struct lws_context_creation_info info = {
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   LWS_SERVER_OPTION_UV_NO_SIGSEGV_SIGFPE_SPIN |
                   (options->certificate ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0),
        .foreign_loops = (void **)&server->options.loop,
        .pcontext = &server->context,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = http_protocols,
        .ssl_cert_filepath = options->certificate,
        .ssl_private_key_filepath = options->key,
        .alpn = "http/1.1",
        .gid = -1,
        .uid = -1,
        .max_http_header_data = MAX_HEADER_BYTES,
        .pt_serv_buf_size = READ_BUFFER_BYTES,
        .timeout_secs_ah_idle = HEADER_TIMEOUT_SECONDS,
        .timeout_secs = IDLE_TIMEOUT_SECONDS,
        .keepalive_timeout = IDLE_TIMEOUT_SECONDS,
        .retry_and_idle_policy = &server->heartbeat,
    };
    disconnect_pacer_init(options->loop);
    lws_set_log_level(0, NULL);
    server->context = lws_create_context(&info);
    if (!server->context)
        return error_set(error, ERROR_SYSTEM,
                         "libwebsockets cannot start; is libwebsockets-evlib-uv installed?");
    server->vhost = lws_create_vhost(server->context, &info);
    if (!server->vhost)
        g_error("lws_create_vhost failed");
    return true;
}

struct http_server *http_server_create(const struct http_server_options *options, struct error *error)
{
    struct http_server *server = g_new0(struct http_server, 1);
    server->options = *options;
    server->listener.descriptor = -1;
    if (!auth_init(&server->auth, options, error) ||
        (options->certificate && !check_certificate(options, error)) ||
        !tcp_listener_bind(&server->listener, options->host, options->port, error) ||
        !create_context(server, error)) {
        http_server_free(server);
        return NULL;
    }
    server->address = g_uri_join(G_URI_FLAGS_NONE, options->certificate ? "https" : "http", NULL,
                                 options->host, server->listener.port, "/", NULL, NULL);
    write_pacer_init(&server->write_pacer, options->loop);
    uv_timer_init(options->loop, &server->close_timer);
    server->close_timer.data = server;
    return server;
}

const char *http_server_get_address(const struct http_server *server)
{
    return server->address;
}

bool http_server_is_loopback(const struct http_server *server)
{
    return server->listener.loopback;
}

static void on_accepted(void *user_data, int descriptor)
{
    struct http_server *server = user_data;
    int64_t excess = (int64_t)server->connections.length - server->options.limits.connections;
    if (excess >= HTTP_OVERFLOW_CONNECTIONS) {
        close(descriptor);
        return;
    }
    struct lws *wsi = lws_adopt_socket_vhost(server->vhost, descriptor);
    if (!wsi)
        return;
    struct http_connection *connection = g_new(struct http_connection, 1);
    *connection = (struct http_connection){
        .link.data = connection, .server = server, .wsi = wsi, .over_limit = excess >= 0};
    g_queue_push_tail_link(&server->connections, &connection->link);
    lws_set_opaque_user_data(wsi, connection);
}

void http_server_start(struct http_server *server, struct service *service)
{
    server->service = service;
    tcp_listener_start(&server->listener, server->options.loop, on_accepted, server);
}

void http_server_notify_scene_changed(struct http_server *server, const char *name)
{
    if (server->state == HTTP_SERVER_CLOSING)
        return;
    scene_registry_invalidate_upload(server->options.registry, name);
    service_notify_scenes_changed(server->service);
}

static void enter_state(struct http_server *server, enum http_server_state state)
{
    server->state = state;
    tcp_listener_close(&server->listener);
    for (GList *link = server->connections.head; link; link = link->next) {
        struct http_connection *connection = link->data;
        bool responding =
            connection->transaction && connection->transaction->status && !connection->transaction->lingering;
        if (connection->websocket)
            http_websocket_drain(connection->websocket);
        else if (state == HTTP_SERVER_CLOSING && !responding)
            http_connection_abort(connection);
    }
    lws_cancel_service(server->context);
}

void http_server_stop_accepting(struct http_server *server)
{
    enter_state(server, HTTP_SERVER_DRAINING);
}

/* Runs from a timer because the lws context cannot be destroyed inside its own callbacks. */
static void on_close_timer(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    uv_close((uv_handle_t *)timer, NULL);
    write_pacer_close(&server->write_pacer);
    lws_context_destroy(server->context);
    server->on_closed(server->on_closed_data);
}

static void finish_close_if_idle(struct http_server *server)
{
    if (server->state == HTTP_SERVER_CLOSING && server->connections.length == 0)
        uv_timer_start(&server->close_timer, on_close_timer, 0, 0);
}

void http_server_remove_connection(struct http_connection *connection)
{
    struct http_server *server = connection->server;
    g_queue_unlink(&server->connections, &connection->link);
    g_free(connection);
    finish_close_if_idle(server);
}

void http_server_close(struct http_server *server, void (*on_closed)(void *user_data), void *user_data)
{
    server->on_closed = on_closed;
    server->on_closed_data = user_data;
    enter_state(server, HTTP_SERVER_CLOSING);
    finish_close_if_idle(server);
}

void http_server_free(struct http_server *server)
{
    if (server->context) /* on a foreign loop, lws frees the context on the second destroy call */
        lws_context_destroy(server->context);
    tcp_listener_close(&server->listener);
    auth_clear(&server->auth);
    g_free(server->address);
    g_free(server);
}
