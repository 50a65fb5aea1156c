/* An incremental reader for a JSON Lines file of views. It skips blank lines and byte-order marks, and
 * accepts LF, CR LF and CR line endings. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

struct view_line {
    size_t line_number; /* one-based */
    size_t index;       /* zero-based view index; invalid lines are counted too */
    json_t *view;       /* owned by the caller; if NULL, `error` is set */
    struct error error;
};

enum views_status {
    VIEWS_LINE,
    VIEWS_WAITING, /* a pipe had no data within the poll timeout */
    VIEWS_END,
    VIEWS_FAILED, /* the line's `error` is set */
};

/* A `path` of "-" is standard input. Each line is merged over `base`, which may be NULL and must outlive the
 * reader. */
struct views_file *views_file_open(const char *path, json_t *base, struct error *error);
enum views_status views_file_read_line(struct views_file *file, struct view_line *line);
/* Returns the name to use in error messages. */
const char *views_file_get_name(const struct views_file *file);
/* Extrapolates the total view count from the bytes read so far. Returns 0 for a pipe that is still open. */
size_t views_file_estimate_count(const struct views_file *file);
/* Accepts NULL. */
void views_file_close(struct views_file *file);

/* Returns a new array of all views. Returns NULL if there is none, or if a line is invalid. */
json_t *views_file_read_all(const char *path, json_t *base, struct error *error);
