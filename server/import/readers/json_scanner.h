/* Splits JSON text into values without parsing them. Jansson's tree uses 20 times the memory of the text, so
 * it parses one small slice at a time, and only the slices that are rendered. */
#pragma once

#include "server/import/readers/json_getters.h"

/* The text of one value. An absent value has length 0. */
struct json_slice {
    const char *text;
    size_t length;
};

/* Iterates over an object, an array, or a sequence of top-level values. */
struct json_scanner {
    const char *cursor, *end;
    bool has_keys, has_commas;
    bool malformed; /* stopped at `cursor` on a syntax error or truncation */
    struct json_slice key, value;
};

struct json_scanner json_scan_text(const char *text, size_t length);
/* An absent or null slice has no elements; a slice of another type is malformed. */
struct json_scanner json_scan_object(struct json_slice object);
struct json_scanner json_scan_array(struct json_slice array);

/* Advances to the next `key` and `value`. Returns false at the end or on an error. */
bool json_scanner_advance(struct json_scanner *scanner);

/* Sets slices[i] to the member named keys[i], in one pass. `keys` is NULL-terminated. Returns false on a
 * syntax error. */
bool json_slice_get_members(struct json_slice object, const char *const *keys, struct json_slice *slices);
bool json_slice_equals_string(struct json_slice slice, const char *string);
/* Reads an array of exactly `count` finite numbers. */
bool json_slice_parse_numbers(struct json_slice array, size_t count, double *numbers);
/* Returns JSON null for an absent slice, and NULL on failure. */
json_t *json_slice_parse(struct json_slice slice, struct error *error);
