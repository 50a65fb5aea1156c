/* The state that all sessions share: the render queue, the frame cache and the session list. All functions
 * and callbacks run on the event loop. */
#pragma once

#include "server/session/service_options.h"

/* Starts the render thread and returns immediately, so scenes can load while the GL context is created. */
struct service *service_create(const struct service_options *options);
/* Starts a graceful shutdown: rejects new calls with ERROR_BUSY, stops streams, and calls `on_drained` once
 * the response to every accepted request has been passed to its transport. */
void service_drain(struct service *service, void (*on_drained)(void *user), void *user);
/* Joins the threads. Every session must be closed first. The memory is freed in a later loop iteration. */
void service_destroy(struct service *service);

/* Fails if the render thread is hung, the GL context is lost or the service is draining. */
bool service_check_health(struct service *service, struct error *error);
/* Broadcasts scene.changed and reloads modified scenes. Call it after an upload or a deletion. */
void service_notify_scenes_changed(struct service *service);
