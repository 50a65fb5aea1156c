/* Selects the files of a download that form one layer. Beside its tiles a download has metadata, textures, a
 * tile index, other themes, and the same tiles in other formats. */
#pragma once

#include "server/import/readers/import_context.h"

/* Returns `path` in lower case, without its digits. Paths with the same result are tiles of one series. Free
 * it with g_free. */
char *file_selection_get_series(const char *path);

/* `formats` has the detected format of each of `paths`. Gives each FORMAT_UNKNOWN the format of the other
 * files of its series, if any, so that a tile that is empty or is a server's error page is read, and fails.
 */
void file_selection_complete_series(const GPtrArray *paths, enum model_format *formats);

/* `paths` are the files with a model's extension in and below `directory`. Removes those that are not part of
 * the layer, with a warning for each that is a model. */
void file_selection_filter_directory(struct import_context *import, const char *directory, GPtrArray *paths);

/* The part of the above that applies to an archive: removes the vector files that are not buildings, and the
 * rasters that are not terrain. Each of `paths` is a raster or has `format`. */
void file_selection_filter_archive(struct import_context *import, const char *archive_path,
                                   enum model_format format, GPtrArray *paths);
