/* Collects the responses to a JSON-RPC batch, and sends them as one array with the last reference. */
#pragma once

#include "server/session/state.h"

/* Fails if a batch of `request_count` requests with `payload` (or NULL) is not allowed. */
bool batch_validate(size_t request_count, const struct shared_buffer *payload, struct error *error);

struct rpc_batch *batch_create(struct session *session);
struct rpc_batch *batch_ref(struct rpc_batch *batch);
void batch_unref(struct rpc_batch *batch);

/* Takes ownership of `message`. A binary message or a notification cannot be an element of the array, and is
 * sent at once. */
void batch_add_response(struct rpc_batch *batch, struct jsonrpc_message *message);
