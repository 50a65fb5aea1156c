/* Durable file operations for server/storage. All functions do blocking I/O. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

/* Sets "cannot OPERATION: strerror(errno)" and returns false. The path is omitted because clients see the
 * message. */
bool error_set_from_errno(struct error *error, const char *operation);

/* Writes `text` atomically and durably, with mode 0600. ERROR_EXISTS if `path` exists and `replace` is
 * false. */
bool file_write_atomically(const char *path, const char *text, bool replace, struct error *error);

/* Calls fsync on the parent directory of `path`. */
bool file_sync_parent(const char *path, struct error *error);

/* Removes `path` recursively, without following symbolic links. */
void file_remove_tree(const char *path);

/* The paths of the entries in `directory`; empty if it does not exist. The array owns them. */
GPtrArray *file_list_directory(const char *directory);

/* Takes the exclusive lock (flock) of `data_directory`, across threads and processes. Returns a descriptor
 * whose close() releases the lock, or -1. */
int data_directory_lock(const char *data_directory, struct error *error);

/* Returns 2 * `bytes` hexadecimal digits from the system CSPRNG. Free them with g_free. */
char *random_generate_hex(size_t bytes);
