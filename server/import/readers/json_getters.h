/* Typed getters for JSON object members. An absent or null member leaves `result` unchanged. A member of the
 * wrong type fails with a message that names `key`. */
#pragma once

#include "server/import/readers/import_context.h"

#define ABSENT SIZE_MAX /* initial value for an optional index */

#define JSON_READER_FLAGS (JSON_DECODE_INT_AS_REAL | JSON_DECODE_ANY)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Parses one value, decoding every number as a real. `flags` are additional Jansson flags. */
json_t *json_parse_text(const char *text, size_t length, size_t flags, struct error *error);

/* Succeeds if `value` is an integer from 0 to 2^53. */
bool json_convert_to_size(const json_t *value, size_t *result);
bool json_convert_to_numbers(const json_t *value, size_t count, double *result);

bool json_get_size(const json_t *object, const char *key, size_t *result, struct error *error);
bool json_get_number(const json_t *object, const char *key, double *result, struct error *error);
bool json_get_numbers(const json_t *object, const char *key, size_t count, double *result,
                      struct error *error);
bool json_get_boolean(const json_t *object, const char *key, bool *result, struct error *error);
bool json_get_string(const json_t *object, const char *key, const char **result, struct error *error);
bool json_get_array(const json_t *object, const char *key, json_t **result, struct error *error);
bool json_get_object(const json_t *object, const char *key, json_t **result, struct error *error);

/* Fails unless `object` is an object whose keys are all in the NULL-terminated `allowed_keys`. */
bool json_check_keys(json_t *object, const char *const *allowed_keys, struct error *error);

/* Copies the members of `source`, if it is an object, into `attributes`. Whole numbers become integers again.
 */
void json_copy_attributes(json_t *attributes, json_t *source);
/* Returns a new string, with invalid UTF-8 replaced. */
json_t *json_make_valid_string(const char *text, size_t length);
/* Returns a new integer for a whole number, a real for another finite one, and otherwise NULL. */
json_t *json_make_number(double value);
