/* Reads optional text from JSON that needs no validation. */
#pragma once

#include <jansson.h>

/* Borrows the string at `key`. Returns `fallback` if `object` has no string there, or is not an object. */
static inline const char *json_get_text(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}
