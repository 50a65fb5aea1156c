/* One manifest file: JSON Lines with an entry for each image. The last line for a file takes precedence. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

#include "common/base/error.h"

struct manifest_file {
    char *directory, *name, *path;
    GTree *lines; /* file name to serialized entry, which is much smaller than a json_t */
    FILE *stream; /* not NULL while the file is locked */
};

/* Does no I/O. */
struct manifest_file *manifest_file_create(const char *directory, const char *name);
/* Releases the lock. Accepts NULL. */
void manifest_file_free(struct manifest_file *file);

/* Replaces `lines` by the file's. Returns false if it is unreadable or not a manifest. Needs no lock. */
bool manifest_file_read(struct manifest_file *file);
/* Creates the file if it is missing, and locks it exclusively. ERROR_BUSY if another process holds the lock
 * for longer than `timeout_ms`. */
bool manifest_file_lock(struct manifest_file *file, int timeout_ms, struct error *error);
/* Whether a line can be appended: the last is complete, and the file is not a link. Needs the lock. */
bool manifest_file_is_appendable(const struct manifest_file *file);

/* Returns a new reference to the entry for `image_name`, or NULL. */
json_t *manifest_file_find(const struct manifest_file *file, const char *image_name);
/* Borrows `entry`, which must have the key "file". Appends it unless it is unchanged. Needs the lock. */
bool manifest_file_append(struct manifest_file *file, json_t *entry, struct error *error);
/* Replaces the directory entry atomically by a new file with `lines`, which leaves a link's target unchanged.
 * Needs the lock, and releases it. */
bool manifest_file_replace(struct manifest_file *file, struct error *error);
