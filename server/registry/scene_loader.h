/* Loads the scene of one source: reuses the previous scene if no source file has changed, else opens it from
 * the disk cache, else runs the importer. Event loop thread only; blocking work runs in the thread pool. */
#pragma once

#include <uv.h>

#include "server/registry/importer_process.h"
#include "server/registry/scene_request.h"
#include "server/registry/scene_source.h"

/* A zero `cache_bytes`, and each zero or NULL field of `importer`, selects the default. */
struct scene_loader *scene_loader_create(uv_loop_t *loop, const char *data_directory, uint64_t cache_bytes,
                                         const struct importer_options *importer, struct error *error);
/* Every load must have completed or been cancelled. */
void scene_loader_destroy(struct scene_loader *loader);

/* Removes the cache files of deleted uploads and of killed imports, asynchronously. */
void scene_loader_collect_garbage(struct scene_loader *loader);

/* `previous` may be NULL; if it is up to date, `done` receives it again. A failure that equals
 * `previous_error` is not logged again. A source that has no path and is not built in is looked up among the
 * uploads. The result is valid until `done`, which is never called synchronously. */
struct scene_load *scene_load_start(struct scene_loader *loader, const struct scene_source *source,
                                    const struct scene *previous, const struct error *previous_error,
                                    struct scene_listener listener);
/* No callback follows. */
void scene_load_cancel(struct scene_load *load);
/* True while the load is waiting for an importer slot. */
bool scene_load_is_queued(const struct scene_load *load);
