/* Finds the prepared models of one scene load: in the previous scene, or else in the disk cache. It lists
 * those that must be imported. Every call blocks, and may run on any one thread at a time. */
#pragma once

#include "server/registry/import_queue.h"

struct model_set {
    const struct disk_cache *cache;
    GHashTable *previous; /* borrowed, or NULL: the `models` of the previous scene */
    GHashTable *models;   /* cache path to retained struct prepared_model */
    GPtrArray *missing;   /* owns each struct import_request */
    GHashTable *missing_paths;
};

void model_set_init(struct model_set *set, const struct disk_cache *cache, GHashTable *previous);
void model_set_destroy(struct model_set *set);

/* Returns a model that `models` retains, or adds the source to `missing` and returns NULL. */
const struct prepared_model *model_set_find_model(struct model_set *set, const struct scene_source *source);
void model_set_clear_missing(struct model_set *set);
/* Removes the damaged models from the set and from the cache. Returns false if there are none. */
bool model_set_remove_damaged(struct model_set *set);

/* True if `previous` has the model of `source`, and all of its models are up to date. */
bool model_set_is_previous_current(const struct model_set *set, const struct scene_source *source);
