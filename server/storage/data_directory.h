/* The data directory: the token, uploads, saved views and the cache. Replicas may share one. All functions do
 * blocking I/O. */
#pragma once

#include "common/base/error.h"

#define DATA_DIRECTORY_HELP                                                                                  \
    "Directory for uploads, saved views and prepared scenes (~/.local/share/shadecast)"

/* Much longer than the import timeout, because another replica may be using the files. */
enum { STALE_SECONDS = 6 * 60 * 60 };

/* Creates `requested_path`, or the user's default data directory if it is NULL. Returns the absolute path
 * (free it with g_free), or NULL. */
char *data_directory_open(const char *requested_path, struct error *error);

/* Removes the uploads of dead processes, and other unfinished files that are unmodified for STALE_SECONDS.
 * Thread-safe. */
void data_directory_collect_garbage(const char *data_directory);
