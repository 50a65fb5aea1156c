/* A session's outgoing messages, and the scheduling of its update. Calls nothing but the transport. */
#pragma once

#include "server/session/state.h"

/* Queues the session for session_run_update, which runs before the event loop next blocks. */
void session_schedule_update(struct session *session);
/* Updates the client's send rate, and its charge for unsent bytes. */
void session_record_sent_bytes(struct session *session, size_t sent_bytes);
/* About what the client has read in the last 100 ms, by an exponential moving sum. */
size_t session_get_recently_sent_bytes(const struct session *session);
/* Whether the unsent bytes exceed both that and BACKPRESSURE_BYTES (or 0, if memory is short), above which no
 * frames or queued calls start. */
bool session_is_backpressured(const struct session *session);

/* Takes ownership of `message`. */
void session_send_message(struct session *session, struct jsonrpc_message *message);
/* Takes ownership of `params`. Sends nothing to the session of a POST /capture. */
void session_send_notification(struct session *session, const char *method, json_t *params);
/* The same, but dropped under backpressure. Use it for a notification that a later one supersedes. */
void session_send_droppable_notification(struct session *session, const char *method, json_t *params);
void session_send_scene_progress(struct session *session, const char *scene, const char *stage,
                                 double fraction);
/* Sends a notification with empty params to every WebSocket session. */
void session_broadcast_notification(struct service *service, const char *method);
