/* Following: a session mirrors the view of its leader, except for `image`. */
#pragma once

#include "server/session/state.h"

/* Fails if no session has `leader_id`, or if following it would form a cycle. */
bool follow_attach_leader(struct session *session, int64_t leader_id, struct error *error);
/* No-op if `session` has no leader. */
void follow_detach_leader(struct session *session);
void follow_detach_followers(struct session *session);
/* Copies the view of `session` to its direct and indirect followers. */
void follow_propagate_view(struct session *session);
