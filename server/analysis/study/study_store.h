/* Study documents in the data directory. Thread-safe; blocking I/O. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* `document` is borrowed, and carries its own version. */
bool study_store_put(const char *data_directory, const char *name, json_t *document, bool replace,
                     struct error *error);
/* Returns a new {name, study}, or NULL. */
json_t *study_store_get(const char *data_directory, const char *name, struct error *error);
/* Returns a new array of {name, title, scene}. */
json_t *study_store_list(const char *data_directory);
bool study_store_delete(const char *data_directory, const char *name, struct error *error);
