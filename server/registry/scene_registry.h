/* The scenes that a server knows by name: built-in scenes, registered models, and uploads. It imports them in
 * child processes, stores the results in a disk cache that replicas may share, and detects changed sources.
 *
 * Every call and callback runs on the event loop thread. No callback runs before the call that registered it
 * has returned, and a callback may call any function here except scene_registry_close. A returned request is
 * valid until its callback or scene_request_cancel.
 *
 * Calls in this directory run one way:
 *
 *     scene_registry -> scene_listing -> entry_table -> composite_loader
 *                                                    -> scene_loader -> scene_plan -> model_set -> disk_cache
 *                                                                    -> import_batch -> import_queue ->
 * importer_process
 */
#pragma once

#include <uv.h>

#include "common/base/limits.h"
#include "common/view/scene_key.h"
#include "server/registry/scene_listing.h"
#include "server/registry/scene_ref.h"
#include "server/registry/scene_request.h"
#include "server/storage/uploads.h"

/* Each prepared model in use holds a descriptor. These suffice for the largest scene and its successor. */
#define SCENE_REGISTRY_DESCRIPTORS (2UL * LIMIT_SCENE_FILES)

struct scene_registry_options {
    const char *data_directory; /* contains the uploads, and the disk cache in "cache" */
    const char *importer;       /* NULL selects the shadecast-import in this executable's directory */
    /* For each of these, 0 selects the default. */
    uint64_t cache_bytes;
    uint64_t import_memory_bytes;
    unsigned import_seconds;
    bool suppress_error_log; /* a failed import is reported only to the requests for its scene */
};

struct scene_registry *scene_registry_create(uv_loop_t *loop, const struct scene_registry_options *options,
                                             struct error *error);
/* Kills running imports and frees pending requests without callbacks. Every scene must be released first.
 * Run the loop afterwards to free the remaining memory. */
void scene_registry_close(struct scene_registry *registry);

/* Blocks, so call it only at startup. Registers a model, or each model in a directory. A missing or
 * unreadable model is still registered, and requests for it return the error. Fails on a duplicate scene
 * name, an unknown file extension, or a directory without models. */
bool scene_registry_add_path(struct scene_registry *registry, const char *path, struct error *error);

/* The first registered scene, or "demo" if there is none. */
const char *scene_registry_get_default_name(const struct scene_registry *registry);

/* Loads the default scene and then the other registered ones in the background. Failures are logged. Also
 * removes the cache files that killed processes have left. */
void scene_registry_preload_scenes(struct scene_registry *registry);

/* True for the name of a built-in or registered scene, which no upload may use. */
bool scene_registry_is_name_reserved(const struct scene_registry *registry, const char *name);

/* The fast path: returns a retained scene if it is loaded and its sources were checked within the last
 * second, else NULL. One key returns the same pointer for as long as that scene is current. */
const struct scene *scene_registry_find_scene(struct scene_registry *registry,
                                              const struct scene_key *scene_key);

/* Revalidates, opens or imports a scene. Requests for one key complete in FIFO order. */
struct scene_request *scene_registry_acquire_scene(struct scene_registry *registry,
                                                   const struct scene_key *scene_key,
                                                   const struct scene_listener *listener);

/* Lists registered scenes in registration order, then uploads by name, then `demo`. The built-in scenes
 * `box`, `demo-city` and `demo-metro` can be acquired but are not listed. */
struct scene_request *scene_registry_list_scenes(struct scene_registry *registry,
                                                 scene_list_callback *callback, void *context);

/* Imports an unpublished upload, reading nothing outside its directory. On success `done` must release the
 * scene. Once published, the upload opens from the disk cache. `upload` is copied. */
struct scene_request *scene_registry_validate_upload(struct scene_registry *registry,
                                                     const struct upload *upload,
                                                     const struct scene_listener *listener);

/* Call after this process has published, replaced or deleted the upload `name`, so that the next request sees
 * the change. Changes made by other replicas are detected within one second. */
void scene_registry_invalidate_upload(struct scene_registry *registry, const char *name);

/* The host memory that the tables of loaded scenes are charged. */
uint64_t scene_registry_get_used_bytes(const struct scene_registry *registry);
