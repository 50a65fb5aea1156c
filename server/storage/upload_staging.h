/* Staging of uploads in progress. The files of one model share an upload id, and may arrive through any
 * replica. Each upload directory has a `tally` file with its byte and file counts, so quota checks need no
 * recursive scan. Thread-safe; blocking I/O. */
#pragma once

#include <stddef.h>

#include "common/base/limits.h"
#include "server/storage/uploads.h"

bool staging_validate_id(const char *id, struct error *error);
/* Accepts only a relative path without "." or ".." segments. */
bool staging_validate_path(const char *path, struct error *error);

/* Reserves quota for `size` bytes at `path`. NULL on failure: ERROR_LIMIT if the model exceeds
 * limits->upload_bytes, and ERROR_NO_SPACE if all uploads exceed limits->disk_bytes. */
struct staged_file *staging_open_file(const char *data_directory, const char *id, const char *path,
                                      int64_t size, const struct limits *limits, struct error *error);
bool staging_write_file(struct staged_file *file, const void *data, size_t size, struct error *error);
/* Syncs the temporary file and renames it to its final path. */
bool staging_commit_file(struct staged_file *file, struct error *error);
/* Deletes the file and releases its quota unless it was committed. Accepts NULL. */
void staging_close_file(struct staged_file *file);

/* Declares the staged upload garbage unless it is published or reopened before the returned descriptor is
 * closed, as it is when the process dies. Returns -1 on failure. */
int staging_acquire_lease(const char *data_directory, const char *id, struct error *error);
void staging_remove_lease(const struct upload *upload);
/* Whether the upload in `directory` has a lease that no process holds. Requires the data directory lock. */
bool staging_is_abandoned(const char *directory);

/* Moves the staged files to uploads/, where they are immutable. Publish, discard or reopen the result. */
struct upload *staging_seal_upload(const char *data_directory, const char *id, const char *name,
                                   const char *path, struct error *error);
/* Undoes staging_seal_upload(). */
void staging_reopen_upload(const char *data_directory, const char *id, const struct upload *upload);
void staging_abort_upload(const char *data_directory, const char *id);

/* The bytes that `upload` takes of the quota. */
int64_t staging_get_upload_bytes(const struct upload *upload);
/* The maximum of that over all sealed uploads, or 0. */
int64_t staging_get_largest_upload_bytes(const char *data_directory);
