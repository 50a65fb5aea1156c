/* Reassembles a session's incoming messages, charges them to the client, and dispatches them in order. The
 * event loop spends a bounded time on requests in each iteration, and sessions take turns in it. */
#pragma once

#include "server/session/state.h"

/* Returns false if a text message is not UTF-8. */
bool inbox_receive_fragment(struct session *session, const struct message_fragment *fragment);
/* Dispatches queued requests until the iteration's time is spent. Call it once in each loop iteration. */
void inbox_dispatch_queued(struct service *service);
/* The bytes charged for a message that has not been received completely. */
size_t inbox_get_partial_bytes(const struct session *session);
/* Discards the session's messages. */
void inbox_clear(struct session *session);
