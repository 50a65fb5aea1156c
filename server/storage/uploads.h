/* Uploaded models in the data directory:
 *
 *     incoming/ID/files/...   an upload in progress
 *     uploads/ID/files/...    a complete, immutable upload
 *     scenes/HASH.json        the record that maps a scene name to an upload
 *
 * A scene exists only through its record, so publishing, replacing and deleting are atomic. Nothing is
 * cached, so replicas that share the directory are consistent. Thread-safe; blocking I/O. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

struct upload {
    char *name;       /* the scene name */
    char *id;         /* changes when the scene is replaced */
    char *directory;  /* the only directory that the importer may read */
    char *model_path; /* the path of the main file, prefixed by `directory` */
};

/* `file` is the main file's path within the upload. */
struct upload *upload_new(const char *data_directory, const char *name, const char *id, const char *file);
void upload_free(struct upload *upload);

/* Reads one small file. NULL with ERROR_NOT_FOUND if no upload has that name. */
struct upload *upload_find(const char *data_directory, const char *name, struct error *error);

/* Every struct upload, sorted by name; the array frees them. */
GPtrArray *upload_list(const char *data_directory);

/* Checks that upload_publish() would currently accept `name`. */
bool upload_validate_name(const char *data_directory, const char *name, bool replace, struct error *error);

/* Durably records `upload` as a scene. ERROR_EXISTS if the name exists and `replace` is false. */
bool upload_publish(const char *data_directory, const struct upload *upload, bool replace,
                    struct error *error);

/* Removes the files of an unpublished upload. */
void upload_discard(const struct upload *upload);

/* Durably removes the scene and its files. ERROR_NOT_FOUND if no upload has `name`. */
bool upload_delete(const char *data_directory, const char *name, struct error *error);
