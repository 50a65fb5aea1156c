/* ZIP and gzip. Members are expanded in memory, and are addressed as if the archive were a directory. */
#pragma once

#include "server/import/readers/import_context.h"

/* Reads every member of the first format, in the order of enum model_format, that the archive has, and
 * the rasters beside vector files. */
bool archive_read_zip(struct model_file *file, struct error *error);
bool archive_read_gzip(struct model_file *file, struct error *error);
GBytes *archive_expand_gzip(struct import_context *import, GBytes *input, struct error *error);
/* Whether the name of a member of the ZIP file `bytes` has an extension of `format`. */
bool archive_has_format(GBytes *bytes, enum model_format format);

/* The rest is for file_resolver.c. */

/* Returns the innermost ZIP archive that is being read, or NULL. */
struct archive *archive_get_current(const struct import_context *import);
bool archive_contains_path(const struct archive *archive, const char *path);
GPtrArray *archive_list_directory(const struct archive *archive, const char *directory);
GBytes *archive_read_member(struct archive *archive, const char *path, struct error *error);
