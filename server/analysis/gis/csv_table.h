/* Reads delimited text as spreadsheets save it: commas, semicolons or tabs, decimal commas, blank rows, and
 * title rows above the header. Thread-safe. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

struct csv_row {
    char **fields; /* without surrounding spaces */
    size_t field_count;
    size_t line; /* from 1; the last, if a quoted field spans several */
};

struct csv_reader {
    /* The delimiter is the first with which one of the first rows satisfies `is_header`. */
    bool (*is_header)(const struct csv_row *row);
    const char *header_description; /* for the error if none does */
    /* Receives the header, and every later row that is not blank. */
    bool (*read_row)(void *context, const struct csv_row *row, struct error *error);
    void *context;
    size_t last_line; /* an output */
};

/* `text` is UTF-8, and may begin with a byte-order mark. Fails with ERROR_PARAMS. */
bool csv_read_table(struct csv_reader *reader, const char *text, struct error *error);

/* Returns "" if `column` is negative or beyond the row. */
const char *csv_row_get_field(const struct csv_row *row, int column);

/* Parses a finite number with a decimal point or comma, and optionally grouped digits ("91 005,25",
 * "91,005.25"). A single comma is a decimal comma. */
bool csv_parse_number(const char *text, double *value);
