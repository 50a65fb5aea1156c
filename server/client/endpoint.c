#include "server/client/endpoint.h"

#include <glib.h>

#include "server/storage/token.h"

static char *parse_fragment_token(const char *fragment)
{
    g_autoptr(GHashTable) fields =
        fragment ? g_uri_parse_params(fragment, -1, "&", G_URI_PARAMS_NONE, NULL) : NULL;
    return fields ? g_strdup(g_hash_table_lookup(fields, "token")) : NULL;
}

static char *build_websocket_path(const char *path)
{
    return g_str_has_suffix(path, "/ws")
               ? g_strdup(path)
               : g_strconcat(path, g_str_has_suffix(path, "/") ? "ws" : "/ws", NULL);
}

bool endpoint_parse(struct endpoint *endpoint, const char *url, const char *token, struct error *error)
{
    *endpoint = (struct endpoint){.name = g_strndup(url, strcspn(url, "#?"))};
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri ||
        !g_strv_contains((const char *[]){"http", "https", "ws", "wss", NULL}, g_uri_get_scheme(uri)) ||
        !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_query(uri) || g_uri_get_userinfo(uri))
        return error_set(error, ERROR_PARAMS, "\"%s\" is not a server URL, such as http://127.0.0.1:8080/",
                         endpoint->name);
    endpoint->tls = g_strv_contains((const char *[]){"https", "wss", NULL}, g_uri_get_scheme(uri));
    endpoint->host = g_strdup(g_uri_get_host(uri));
    endpoint->port = g_uri_get_port(uri) >= 0 ? g_uri_get_port(uri) : endpoint->tls ? 443 : 80;
    endpoint->path = build_websocket_path(g_uri_get_path(uri));
    endpoint->token = parse_fragment_token(g_uri_get_fragment(uri));
    if (!endpoint->token)
        endpoint->token = g_strdup(token);
    return !endpoint->token || token_validate(endpoint->token, "the URL", error);
}

void endpoint_clear(struct endpoint *endpoint)
{
    g_free(endpoint->name);
    g_free(endpoint->host);
    g_free(endpoint->path);
    g_free(endpoint->token);
}
