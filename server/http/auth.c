#include "server/http/auth.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "server/http/headers.h"

/* Returns lowercase "scheme://host:port" with an explicit port, or NULL if `text` is not an origin. */
static char *canonicalize_origin(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) ||
        strlen(g_uri_get_path(uri)) > 1 || g_uri_get_query(uri))
        return NULL;
    const char *scheme = g_uri_get_scheme(uri);
    int default_port = g_str_equal(scheme, "https") ? 443 : 80;
    g_autofree char *host = g_ascii_strdown(g_uri_get_host(uri), -1);
    return g_strdup_printf("%s://%s:%d", scheme, host,
                           g_uri_get_port(uri) < 0 ? default_port : g_uri_get_port(uri));
}

bool auth_init(struct http_auth *auth, const struct http_server_options *options, struct error *error)
{
    *auth = (struct http_auth){.tls = options->certificate, .has_view_token = options->view_token};
    SHA256((const uint8_t *)options->token, strlen(options->token), auth->token);
    if (options->view_token)
        SHA256((const uint8_t *)options->view_token, strlen(options->view_token), auth->view_token);

    guint count = options->origins ? g_strv_length(options->origins) : 0;
    auth->origins = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++) {
        auth->origins[i] = canonicalize_origin(options->origins[i]);
        if (!auth->origins[i])
            return error_set(error, ERROR_PARAMS, "\"%s\" is not an origin, such as https://maps.example.org",
                             options->origins[i]);
    }
    return true;
}

void auth_clear(struct http_auth *auth)
{
    g_clear_pointer(&auth->origins, g_strfreev);
}

static bool is_origin_of(const char *origin, const char *scheme, const char *host)
{
    g_autofree char *text = host ? g_strdup_printf("%s://%s", scheme, host) : NULL;
    g_autofree char *host_origin = text ? canonicalize_origin(text) : NULL;
    return host_origin && g_str_equal(origin, host_origin);
}

/* A cross-origin page cannot set Host or X-Forwarded-Host, so both identify the origin that the browser
 * requested. https is accepted without auth->tls because a proxy may terminate TLS. */
static bool is_same_origin(const struct http_auth *auth, struct lws *wsi, const char *origin)
{
    g_autofree char *host = http_copy_header(wsi, WSI_TOKEN_HOST);
    g_autofree char *forwarded = http_copy_custom_header(wsi, "x-forwarded-host:");
    return is_origin_of(origin, "https", host) || is_origin_of(origin, "https", forwarded) ||
           (!auth->tls && (is_origin_of(origin, "http", host) || is_origin_of(origin, "http", forwarded)));
}

enum origin_kind auth_classify_origin(const struct http_auth *auth, struct lws *wsi)
{
    g_autofree char *header = http_copy_header(wsi, WSI_TOKEN_ORIGIN);
    if (!header)
        return ORIGIN_SAME;
    g_autofree char *origin = canonicalize_origin(header);
    if (origin && g_strv_contains((const char *const *)auth->origins, origin))
        return ORIGIN_ALLOWED;
    return origin && is_same_origin(auth, wsi, origin) ? ORIGIN_SAME : ORIGIN_DENIED;
}

static bool match_token(const struct http_auth *auth, const void *token, size_t size,
                        enum access_level *rights)
{
    uint8_t digest[DIGEST_BYTES];
    SHA256(token, size, digest);
    bool full = CRYPTO_memcmp(digest, auth->token, sizeof digest) == 0;
    bool view = CRYPTO_memcmp(digest, auth->view_token, sizeof digest) == 0 && auth->has_view_token;
    *rights = full ? ACCESS_FULL : ACCESS_VIEW;
    return full || view;
}

static bool match_subprotocols(const struct http_auth *auth, const char *list, enum access_level *rights)
{
    static const char prefix[] = "bearer.";
    const char *match = strstr(list, prefix);
    if (!match)
        return false;
    const char *encoded = match + strlen(prefix);
    g_autofree char *base64 = g_strdup_printf("%.*s==", (int)strcspn(encoded, ", \t"), encoded);
    g_strdelimit(g_strdelimit(base64, "-", '+'), "_", '/');
    size_t size;
    g_autofree uint8_t *token = g_base64_decode(base64, &size);
    return match_token(auth, token, size, rights);
}

bool auth_authenticate_request(const struct http_auth *auth, struct lws *wsi, enum access_level *rights)
{
    static const char scheme[] = "Bearer ";
    g_autofree char *authorization = http_copy_header(wsi, WSI_TOKEN_HTTP_AUTHORIZATION);
    if (authorization && g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0) {
        const char *token = g_strstrip(authorization + strlen(scheme));
        if (match_token(auth, token, strlen(token), rights))
            return true;
    }
    g_autofree char *subprotocols = http_copy_header(wsi, WSI_TOKEN_PROTOCOL);
    return subprotocols && match_subprotocols(auth, subprotocols, rights);
}
