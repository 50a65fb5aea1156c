#include "server/http/routes.h"

#include <inttypes.h>

#include "server/http/headers.h"

enum auth_requirement { AUTH_NONE, AUTH_ANY_TOKEN, AUTH_FULL_TOKEN };

/* Browsers hide the status of a rejected WebSocket upgrade, so the page repeats the request as a plain
 * GET. */
static void route_check_token(struct http_transaction *transaction, G_GNUC_UNUSED const char *path_suffix)
{
    http_transaction_respond(transaction, HTTP_STATUS_NO_CONTENT, NULL);
}

/* A path that ends with a slash is a prefix. The first matching path wins. */
static const struct http_route {
    const char *method, *path;
    enum auth_requirement requirement;
    void (*handle)(struct http_transaction *transaction, const char *path_suffix);
} ROUTES[] = {
    {"GET", "/healthz", AUTH_NONE, route_get_health},
    {"GET", "/metrics", AUTH_ANY_TOKEN, route_get_metrics},
    {"GET", "/ws", AUTH_ANY_TOKEN, route_check_token},
    {"POST", "/capture", AUTH_ANY_TOKEN, route_post_capture},
    {"PUT", "/scenes/", AUTH_FULL_TOKEN, route_put_scene},
    {"DELETE", "/scenes/", AUTH_FULL_TOKEN, route_delete_scene},
    {"PUT", "/uploads/", AUTH_FULL_TOKEN, route_put_upload_file},
    {"DELETE", "/uploads/", AUTH_FULL_TOKEN, route_delete_upload},
    {"PUT", "/weather/", AUTH_FULL_TOKEN, route_put_weather},
    {"GET", "/", AUTH_NONE, route_serve_static_file},
};

static bool reject_request(struct http_transaction *transaction, int status, enum error_code code,
                           const char *message)
{
    struct error error;
    error_set(&error, code, "%s", message);
    http_transaction_reject(transaction, status, &error);
    return false;
}

static bool check_origin(struct http_transaction *transaction)
{
    struct lws *wsi = transaction->connection->wsi;
    enum origin_kind kind = auth_classify_origin(&transaction->connection->server->auth, wsi);
    if (kind == ORIGIN_DENIED)
        return reject_request(
            transaction, 0, ERROR_FORBIDDEN,
            "this Origin is not the server's own; have the proxy pass the Host header on, or "
            "start the server with --allow-origin");
    g_autofree char *origin = http_copy_header(wsi, WSI_TOKEN_ORIGIN);
    if (kind == ORIGIN_ALLOWED)
        g_string_append_printf(transaction->headers, "Access-Control-Allow-Origin: %s\r\nVary: Origin\r\n",
                               origin);
    return true;
}

static bool check_token(struct http_transaction *transaction, enum auth_requirement requirement)
{
    struct http_connection *connection = transaction->connection;
    if (requirement == AUTH_NONE)
        return true;
    g_string_append(transaction->headers, "Cache-Control: no-store\r\n");
    transaction->has_token =
        auth_authenticate_request(&connection->server->auth, connection->wsi, &connection->rights);
    if (!transaction->has_token)
        return reject_request(transaction, HTTP_STATUS_UNAUTHORIZED, ERROR_FORBIDDEN,
                              "the token is missing or wrong; send it as \"Authorization: Bearer TOKEN\"");
    return requirement == AUTH_ANY_TOKEN || connection->rights == ACCESS_FULL ||
           reject_request(transaction, 0, ERROR_FORBIDDEN,
                          "this token may view and capture, but not change the server");
}

static bool check_capacity(struct http_transaction *transaction)
{
    const struct http_server *server = transaction->connection->server;
    if (server->state != HTTP_SERVER_SERVING)
        return reject_request(transaction, 0, ERROR_BUSY, "the server is stopping; retry");
    if (!transaction->connection->over_limit)
        return true;
    g_autofree char *message =
        g_strdup_printf("the server has reached its limit of %" PRId64 " connections; retry later",
                        server->options.limits.connections);
    return reject_request(transaction, 0, ERROR_BUSY, message);
}

bool routes_check_upgrade(struct http_transaction *transaction)
{
    if (!check_origin(transaction))
        return false;
    if (!g_str_equal(transaction->method, "GET") || !g_str_equal(transaction->path, "/ws"))
        return reject_request(transaction, 0, ERROR_NOT_FOUND, "the WebSocket is at /ws");
    if (!check_token(transaction, AUTH_ANY_TOKEN) || !check_capacity(transaction))
        return false;
    g_autofree char *subprotocols = http_copy_header(transaction->connection->wsi, WSI_TOKEN_PROTOCOL);
    g_auto(GStrv) offered = g_strsplit_set(subprotocols ? subprotocols : "shadecast", ", \t", -1);
    return g_strv_contains((const char *const *)offered, "shadecast") ||
           reject_request(transaction, 0, ERROR_REQUEST, "offer the subprotocol \"shadecast\", or none");
}

static bool is_path_match(const struct http_route *route, const char *path)
{
    return g_str_has_suffix(route->path, "/") ? g_str_has_prefix(path, route->path)
                                              : g_str_equal(path, route->path);
}

/* Returns NULL if the path does not support the method, and lists its supported methods in `allowed`. */
static const struct http_route *find_route(const struct http_transaction *transaction, GString *allowed)
{
    const char *method = g_str_equal(transaction->method, "HEAD") ? "GET" : transaction->method;
    const char *matched_path = NULL;
    for (const struct http_route *route = ROUTES; route < ROUTES + G_N_ELEMENTS(ROUTES); route++) {
        if (matched_path ? !g_str_equal(route->path, matched_path) : !is_path_match(route, transaction->path))
            continue;
        if (g_str_equal(route->method, method))
            return route;
        g_string_append_printf(allowed, "%s%s", matched_path ? ", " : "", route->method);
        matched_path = route->path;
    }
    return NULL;
}

static void handle_unsupported_method(struct http_transaction *transaction, const char *allowed)
{
    g_string_append_printf(transaction->headers, "Allow: %s\r\n", allowed);
    if (!g_str_equal(transaction->method, "OPTIONS")) {
        g_autofree char *message = g_strdup_printf("method not allowed; this path accepts %s", allowed);
        reject_request(transaction, HTTP_STATUS_METHOD_NOT_ALLOWED, ERROR_METHOD, message);
        return;
    }
    g_string_append_printf(transaction->headers,
                           "Access-Control-Allow-Methods: %s\r\nAccess-Control-Max-Age: 600\r\n"
                           "Access-Control-Allow-Headers: Authorization, Content-Type\r\n",
                           allowed);
    http_transaction_respond(transaction, HTTP_STATUS_NO_CONTENT, NULL);
}

void routes_dispatch_request(struct http_transaction *transaction)
{
    if (!check_origin(transaction))
        return;
    g_autoptr(GString) allowed = g_string_new(NULL);
    const struct http_route *route = find_route(transaction, allowed);
    if (!route) {
        handle_unsupported_method(transaction, allowed->str);
        return;
    }
    /* /healthz skips the capacity check, so that a supervisor does not restart a saturated server. */
    if (!check_token(transaction, route->requirement) ||
        (route->handle != route_get_health && !check_capacity(transaction)))
        return;
    if (transaction->body_size_known)
        route->handle(transaction, transaction->path + strlen(route->path));
    else
        reject_request(transaction, HTTP_STATUS_LENGTH_REQUIRED, ERROR_REQUEST,
                       "send the body with a Content-Length; chunked transfer encoding is not supported");
}
