/* Named JSON records, one per file. The file name is the SHA-256 of the record name, so user input never
 * becomes a path. The composed and the decomposed form of a name select the same record. Thread-safe;
 * blocking I/O. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/base/error.h"

struct record_kind {
    const char *directory;    /* relative to the data directory */
    const char *display_name; /* for messages */
};

extern const struct record_kind SCENE_RECORDS, VIEW_RECORDS, STUDY_RECORDS, WEATHER_RECORDS;

bool record_validate_name(const struct record_kind *kind, const char *name, struct error *error);

/* Stores `fields` (borrowed) with the name and the format's version. */
bool record_put(const char *data_directory, const struct record_kind *kind, const char *name, json_t *fields,
                bool replace, struct error *error);

/* The same, but fails with ERROR_LIMIT if a new name would make more than `max_count` records. */
bool record_put_within_limit(const char *data_directory, const struct record_kind *kind, const char *name,
                             json_t *fields, bool replace, size_t max_count, struct error *error);

/* A new object of the fields and `name`, or NULL. */
json_t *record_get(const char *data_directory, const struct record_kind *kind, const char *name,
                   struct error *error);

/* The non-NULL results of `convert` for the readable records, sorted by record name. The array frees them
 * with `free_value`. Only one parsed record is in memory at a time. */
GPtrArray *record_list(const char *data_directory, const struct record_kind *kind,
                       void *(*convert)(json_t *record, const char *data_directory),
                       GDestroyNotify free_value);

/* The same as a new JSON array, for a `convert` that returns new JSON. */
json_t *record_list_json(const char *data_directory, const struct record_kind *kind,
                         void *(*convert)(json_t *record, const char *data_directory));

/* Includes unreadable records. */
size_t record_count(const char *data_directory, const struct record_kind *kind);

bool record_delete(const char *data_directory, const struct record_kind *kind, const char *name,
                   struct error *error);

/* Sets ERROR_EXISTS with a message that mentions `replace`, and returns false. */
bool record_set_exists_error(const struct record_kind *kind, const char *name, struct error *error);
