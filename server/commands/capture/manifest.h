/* Records the inputs of each image in an output directory. Each shard has a manifest file of its own. A line
 * is appended after each image is written, so a killed run loses no work. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* Reads or creates the shard's manifest in `directory`, and locks it exclusively. A file of that name that is
 * not a manifest is an error, unless `overwrite` is set. Returns NULL on failure. */
struct capture_manifest *capture_manifest_open(const char *directory, size_t shard_index, size_t shard_count,
                                               bool overwrite, struct error *error);
/* Returns a new reference to the entry for `file`, or NULL. */
json_t *capture_manifest_find(const struct capture_manifest *manifest, const char *file);
/* Returns a new array of the entries for `file` in this manifest and in those of the directory's other
 * shards. */
json_t *capture_manifest_find_all(const struct capture_manifest *manifest, const char *file);
/* Records an image that was captured or found up to date. Borrows `entry`, which must have the key "file". */
bool capture_manifest_add(struct capture_manifest *manifest, json_t *entry, struct error *error);

typedef bool stale_entry_predicate(void *user, json_t *entry);

/* Rewrites the manifest atomically, sorted and with one line per file, and updates those of other shards that
 * are not running. In each, the added entries replace those for the same files. Any other entry for which
 * `is_stale` holds is marked and reported, or removed if its image is gone. No entry may be added afterwards.
 */
bool capture_manifest_finish(struct capture_manifest *manifest, stale_entry_predicate *is_stale, void *user,
                             struct error *error);
/* Accepts NULL. */
void capture_manifest_close(struct capture_manifest *manifest);
