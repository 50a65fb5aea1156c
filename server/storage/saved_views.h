/* Named views in the data directory. Nothing is cached, so replicas that share the directory are consistent.
 * Thread-safe. The I/O blocks, so do not call these on the event loop thread. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* Durable on return. ERROR_EXISTS if `name` exists and `replace` is false; ERROR_PARAMS for an invalid name;
 * ERROR_LIMIT above LIMIT_SAVED_VIEWS. Borrows `view`, which the caller has validated, the optional
 * `document`, and `author`. */
bool saved_view_put(const char *data_directory, const char *name, json_t *view, json_t *document,
                    const char *author, bool replace, struct error *error);

/* A new {name, author, saved (RFC 3339), view, optionally document}, or NULL with ERROR_NOT_FOUND. */
json_t *saved_view_get(const char *data_directory, const char *name, struct error *error);

/* The JSON text of an array of all saved views without their documents, sorted by name. Free it with g_free.
 * Unreadable files are skipped with a logged warning. */
char *saved_view_serialize_all(const char *data_directory);

bool saved_view_delete(const char *data_directory, const char *name, struct error *error);
