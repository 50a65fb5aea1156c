/* Absolute-form request targets, such as "GET http://host/path" (RFC 9112, section 3.2.2). */
#pragma once

#include <libwebsockets.h>

/* Returns the request's method as LWSHUMETH_*, or -1. Sets `path` to the decoded path of its target, without
 * the scheme, authority and query. Free it with g_free. */
int request_target_get_method_and_path(struct lws *wsi, char **path);
