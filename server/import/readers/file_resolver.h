/* All file access by the readers. Restricts paths to import->root, and records each in model->sources.
 * While an archive is being read, only its members exist. */
#pragma once

#include "server/import/readers/import_context.h"

/* Memory-maps a regular file, or the catalog table of a File Geodatabase directory. The error message has the
 * cause but not the path. */
GBytes *file_resolver_open_file(struct import_context *import, const char *path, struct error *error);

/* Resolves `name` relative to the file `referrer`. Models are often created on Windows and then moved, so if
 * the exact path does not exist, it tries backslashes as separators, case-insensitive matching, and the base
 * name in the directory of `referrer` and in its "textures" subdirectory. Free the result with g_free. */
char *file_resolver_resolve_path(struct import_context *import, const char *referrer, const char *name);
/* The same for a percent-encoded relative URI. */
char *file_resolver_resolve_uri(struct import_context *import, const char *referrer, const char *uri);

/* Opens the file that differs from `path` only in its extension and letter case. NULL if there is none. */
GBytes *file_resolver_open_sibling(struct import_context *import, const char *path, const char *extension);

/* Whether `path` exists and is allowed. */
bool file_resolver_has_path(const struct import_context *import, const char *path);

/* Returns the names in `directory`, in no particular order. */
GPtrArray *file_resolver_list_directory(const struct import_context *import, const char *directory);

/* Whether `path`, which need not exist, is inside import->root. */
bool file_resolver_is_path_allowed(const struct import_context *import, const char *path);

/* Whether `path` is `directory` or is below it. Both must be results of realpath. */
bool file_resolver_is_inside_directory(const char *directory, const char *path);
