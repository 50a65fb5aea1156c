#include "server/client/websocket_handshake.h"

#include <glib.h>
#include <openssl/sha.h>

enum {
    HTTP_STATUS_SWITCHING_PROTOCOLS = 101,
    HTTP_STATUS_UNAUTHORIZED = 401,
    HTTP_STATUS_INTERNAL_SERVER_ERROR = 500
};

#define ACCEPT_SALT "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

char *websocket_build_handshake(const struct endpoint *endpoint, char **expected_accept)
{
    uint32_t nonce[] = {g_random_int(), g_random_int(), g_random_int(), g_random_int()};
    g_autofree char *key = g_base64_encode((uint8_t *)nonce, sizeof nonce);
    g_autofree char *salted = g_strconcat(key, ACCEPT_SALT, NULL);
    uint8_t digest[SHA_DIGEST_LENGTH];
    *expected_accept = g_base64_encode(SHA1((uint8_t *)salted, strlen(salted), digest), sizeof digest);

    GString *request = g_string_new(NULL);
    bool ipv6 = strchr(endpoint->host, ':');
    g_string_printf(request,
                    "GET %s HTTP/1.1\r\nHost: %s%s%s:%d\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n",
                    endpoint->path, ipv6 ? "[" : "", endpoint->host, ipv6 ? "]" : "", endpoint->port, key);
    if (endpoint->token)
        g_string_append_printf(request, "Authorization: Bearer %s\r\n", endpoint->token);
    return g_string_free(g_string_append(request, "\r\n"), FALSE);
}

bool websocket_check_handshake(const char *response_headers, const char *expected_accept, struct error *error)
{
    const char *space = strchr(response_headers, ' ');
    if (!g_str_has_prefix(response_headers, "HTTP/") || !space)
        return error_set(error, ERROR_FORBIDDEN, "the handshake response is not HTTP");
    gint64 status = g_ascii_strtoll(space, NULL, 10);
    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS && strstr(response_headers, expected_accept))
        return true;
    if (status == HTTP_STATUS_UNAUTHORIZED)
        return error_set(
            error, ERROR_FORBIDDEN,
            "the token is missing or wrong; set SHADECAST_TOKEN, use --token-file, or keep #token= "
            "in the URL");
    return error_set(error, status >= HTTP_STATUS_INTERNAL_SERVER_ERROR ? ERROR_BUSY : ERROR_FORBIDDEN,
                     "the WebSocket handshake failed with HTTP status%.*s",
                     (int)MIN(strcspn(space, "\r\n"), 80), space);
}
