/* HTTP request routing and authorization. */
#pragma once

#include "server/http/transaction.h"

/* Checks the request and passes it to its route. */
void routes_dispatch_request(struct http_transaction *transaction);
/* Validates a WebSocket upgrade and sets connection->rights. On failure `transaction` has the error
 * response. */
bool routes_check_upgrade(struct http_transaction *transaction);

/* Route handlers. `path_suffix` is the path after the route's prefix. */
void route_serve_static_file(struct http_transaction *transaction, const char *path_suffix);
void route_get_health(struct http_transaction *transaction, const char *path_suffix);
void route_get_metrics(struct http_transaction *transaction, const char *path_suffix);
void route_post_capture(struct http_transaction *transaction, const char *path_suffix);
void route_put_scene(struct http_transaction *transaction, const char *path_suffix);
void route_put_upload_file(struct http_transaction *transaction, const char *path_suffix);
void route_put_weather(struct http_transaction *transaction, const char *path_suffix);
void route_delete_scene(struct http_transaction *transaction, const char *path_suffix);
void route_delete_upload(struct http_transaction *transaction, const char *path_suffix);
