/* The directory of prepared models. Files are added by atomic rename and are immutable, so any number of
 * processes may share it. Every call blocks and is thread-safe. */
#pragma once

#include "server/registry/scene_source.h"
#include "server/scene/prepared_model.h"

struct disk_cache {
    char *directory, *data_directory;
    char *importer_hash; /* part of the cache key, because output depends on the importer's version */
    uint64_t capacity_bytes;
    /* The process locks the byte at `owner_id` of the file "cache.lock", and has that id in the names of its
     * temporary files, so that others can tell when those are abandoned. It is 0 without the lock. */
    int lock_descriptor;
    uint32_t owner_id;
};

bool disk_cache_init(struct disk_cache *cache, const char *data_directory, const char *importer,
                     uint64_t capacity_bytes, struct error *error);
void disk_cache_destroy(struct disk_cache *cache);

/* Returns the cache path for `source`. Free it with g_free. */
char *disk_cache_get_path(const struct disk_cache *cache, const struct scene_source *source);
/* Removes the cache files of deleted uploads and the temporary files of dead processes, identified by file
 * name. */
void disk_cache_remove_orphans(const struct disk_cache *cache);
/* Returns a unique temporary path for the importer's output. Free it with g_free. */
char *disk_cache_make_temp_path(const struct disk_cache *cache);

/* Returns NULL if the file is missing, corrupt or stale. */
const struct prepared_model *disk_cache_open_model(const char *path);
/* Validates the file at `temp_path` and renames it to `path`. */
const struct prepared_model *disk_cache_commit_model(const char *temp_path, const char *path,
                                                     struct error *error);
/* Deletes the least recently used files until the total is within capacity_bytes, except those whose paths
 * are keys of `retained`. */
void disk_cache_evict_files(const struct disk_cache *cache, GHashTable *retained);
