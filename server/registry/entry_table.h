/* The registry's in-memory cache: one entry per requested scene key, with its current scene, the load in
 * progress and the pending requests. Concurrent requests for one key share a load. Event loop thread only. */
#pragma once

#include "server/registry/model_paths.h"
#include "server/registry/scene_loader.h"
#include "server/storage/uploads.h"

enum scene_state { SCENE_UNLOADED, SCENE_LOADING, SCENE_READY, SCENE_FAILED };

/* `loader` and `model_paths` are borrowed and must outlive the table. */
struct entry_table *entry_table_create(uv_loop_t *loop, struct scene_loader *loader,
                                       const struct model_paths *model_paths);
/* Cancels all loads and frees all pending requests without callbacks. */
void entry_table_destroy(struct entry_table *table);

/* These implement the scene_registry functions of the same names; see scene_registry.h. */
const struct scene *entry_table_find_scene(struct entry_table *table, const struct scene_key *scene_key);
struct scene_request *entry_table_acquire_scene(struct entry_table *table, const struct scene_key *scene_key,
                                                const struct scene_listener *listener);
struct scene_request *entry_table_validate_upload(struct entry_table *table, const struct upload *upload,
                                                  const struct scene_listener *listener);
void entry_table_invalidate_upload(struct entry_table *table, const char *name);
uint64_t entry_table_get_used_bytes(const struct entry_table *table);

/* The state of the scene `name` without overrides or added layers. */
enum scene_state entry_table_get_state(const struct entry_table *table, const char *name);
