/* A cancellable handle for an asynchronous registry operation, and the callbacks of a scene load. Event loop
 * thread only. */
#pragma once

#include <glib.h>

#include "server/scene/scene.h"

/* The callee owns one reference to `scene`. If `scene` is NULL, `error` gives the cause: ERROR_NOT_FOUND for
 * an unknown name. */
typedef void scene_loaded_callback(void *context, const struct scene *scene, const struct error *error);

struct scene_listener {
    scene_loaded_callback *done;
    /* Optional; called a few times per second. `stage` is a short label; `fraction` is the overall progress
     * in [0, 1]. */
    void (*progress)(void *context, const char *stage, double fraction);
    void *context;
    uint64_t client_id; /* the client that is charged an import; see budget.h */
};

/* The fields are private to server/registry. */
struct scene_request {
    GList link;
    GQueue *queue;                  /* contains `link` */
    struct scene_listener listener; /* unused by a listing */
    void (*on_cancel)(void *owner); /* called after the request has been freed */
    void *owner;
};

/* Frees a pending request. No callback of its listener follows. */
void scene_request_cancel(struct scene_request *request);

/* For the operation that serves the request. */

/* Appends a new request to `queue`. */
struct scene_request *scene_request_create(GQueue *queue, void (*on_cancel)(void *owner), void *owner);
/* Unlinks and frees `request` without calling `on_cancel`. */
void scene_request_free(struct scene_request *request);
