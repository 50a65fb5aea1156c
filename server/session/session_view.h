/* A session's current view, and its reference to that view's scene. */
#pragma once

#include "server/session/state.h"

void session_view_init(struct session *session);
void session_view_clear(struct session *session);

/* Copies `view` into the session, and invalidates the stream if anything changed. `scene` is the scene of
 * `view`, or NULL if it is not loaded. */
void session_view_set(struct session *session, const struct view *view, const struct scene *scene,
                      int64_t tag);

/* Returns a new reference to the session's scene if it is current and `view` has the same scene key, else
 * NULL. Source files are checked in the background, so camera motion never blocks on disk I/O. */
const struct scene *session_view_ref_scene(struct session *session, const struct view *view);
/* If the session has a scene or a running stream, reloads a modified scene in the background. */
void session_view_refresh_scene(struct session *session);
/* The same for a timer: after a failure, it waits in proportion to the time that the attempt took. */
void session_view_poll_scene(struct session *session);
