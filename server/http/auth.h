/* Bearer token authentication and Origin checks. */
#pragma once

#include <libwebsockets.h>

#include "server/http/http_server.h"
#include "server/session/service.h"
#include "server/session/session.h"

enum { DIGEST_BYTES = 32 };

/* Tokens are stored as fixed-size digests, so the constant-time comparison also hides their length. */
struct http_auth {
    uint8_t token[DIGEST_BYTES], view_token[DIGEST_BYTES];
    bool has_view_token;
    bool tls;
    char **origins;
};

/* Fails if an allowed origin is not of the form SCHEME://HOST[:PORT]. */
bool auth_init(struct http_auth *auth, const struct http_server_options *options, struct error *error);
void auth_clear(struct http_auth *auth);

enum origin_kind { ORIGIN_SAME /* or no Origin header */, ORIGIN_ALLOWED, ORIGIN_DENIED };
enum origin_kind auth_classify_origin(const struct http_auth *auth, struct lws *wsi);

/* False if the request has no valid token, in Authorization or among the subprotocols. */
bool auth_authenticate_request(const struct http_auth *auth, struct lws *wsi, enum access_level *rights);
