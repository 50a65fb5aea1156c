/* Expands the "model" of a layer in a scene file: a file, a directory, or a pattern with * and ?. */
#pragma once

#include "server/import/readers/import_context.h"

/* Returns the absolute paths of the layer's files, sorted, or NULL on failure. A path that is neither a
 * directory nor a pattern is returned even if it does not exist. Sets `is_expanded` for a directory or
 * pattern, and records each directory that it lists as a source. */
GPtrArray *layer_files_expand(struct import_context *import, const char *manifest_path, const char *model,
                              bool *is_expanded, struct error *error);

/* Whether `other_path` is a raster that may be the terrain under `path`. Paths that differ only in their
 * digits or letter case are tiles of one series. */
bool layer_files_is_other_raster_series(const char *path, const char *other_path);
