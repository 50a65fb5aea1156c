/* A client's session, as its transport uses it. All functions run on the event loop. */
#pragma once

#include "server/session/transport.h"

struct service;

/* Opens the session of a WebSocket connection. */
struct session *session_open(struct service *service, const struct session_transport *transport,
                             enum access_level access_level);
/* Opens the session of a POST /capture, which is not listed in presence. It receives one message, the params
 * of `capture`, and sends one, the response. Closing it earlier cancels the call. */
struct session *session_open_capture(struct service *service, const struct session_transport *transport);
/* Cancels the session's calls and frees it. The transport is not used again. */
void session_close(struct session *session);

/* Handles the next part of a message (borrowed). An invalid request gets an error response. May call `send`
 * before it returns. Returns false if a text message is not UTF-8, after which the connection must close. */
bool session_receive_fragment(struct session *session, const struct message_fragment *fragment);
/* Call after writing `sent_bytes` to the socket. */
void session_notify_sent(struct session *session, size_t sent_bytes);

/* Starts the calls and the frame that are ready. The service calls it after session_schedule_update. What
 * remains when the clock reaches `deadline_ms` is scheduled again. */
void session_run_update(struct session *session, double deadline_ms);
