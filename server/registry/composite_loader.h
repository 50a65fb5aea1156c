/* Loads a scene key that has added layers: acquires the base scene and each layer's scene in turn, in
 * the base's coordinate reference system, and composes them if any has changed. Event loop thread only. */
#pragma once

#include <uv.h>

#include "common/view/scene_key.h"
#include "server/registry/scene_request.h"

/* The source of the parts. `acquire` receives only keys without added layers. */
struct part_provider {
    struct scene_request *(*acquire)(void *context, const struct scene_key *scene_key,
                                     const struct scene_listener *listener);
    void *context;
};

/* `previous` may be NULL; if its parts are unchanged, `done` receives it again. The result is valid until
 * `done`, which is never called synchronously. */
struct composite_load *composite_load_start(uv_loop_t *loop, struct part_provider provider,
                                            const struct scene_key *scene_key, const struct scene *previous,
                                            struct scene_listener listener);
/* No callback follows. */
void composite_load_cancel(struct composite_load *load);
