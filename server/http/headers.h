/* Accessors for request headers. Valid only during the lws callback that delivers the request. */
#pragma once

#include <libwebsockets.h>
#include <stdbool.h>

/* Returns the value (free it with g_free), or NULL if the header is absent. */
char *http_copy_header(struct lws *wsi, enum lws_token_indexes header);
/* Like http_copy_header(), for a header without an lws token. `name` is lowercase and ends with a colon. */
char *http_copy_custom_header(struct lws *wsi, const char *name);
/* Whether `header` is present and equals `value`, ignoring case. */
bool http_has_header_value(struct lws *wsi, enum lws_token_indexes header, const char *value);
/* The query's "name=value" parts, decoded, for g_strfreev. */
char **http_copy_query(struct lws *wsi);
