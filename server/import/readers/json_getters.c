#include "server/import/readers/json_getters.h"

#include <math.h>

json_t *json_parse_text(const char *text, size_t length, size_t flags, struct error *error)
{
    json_error_t cause;
    json_t *value = json_loadb(text, length, flags | JSON_READER_FLAGS, &cause);
    if (!value)
        error_set(error, ERROR_MODEL, "not valid JSON in UTF-8 at line %d, column %d: %s", cause.line,
                  cause.column, cause.text);
    return value;
}

bool json_convert_to_size(const json_t *value, size_t *result)
{
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > 0x1p53 || number != floor(number))
        return false;
    *result = (size_t)number;
    return true;
}

bool json_convert_to_numbers(const json_t *value, size_t count, double *result)
{
    if (json_array_size(value) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(value, i);
        if (!json_is_number(item))
            return false;
        result[i] = json_number_value(item);
    }
    return true;
}

static json_t *get_member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

bool json_get_size(const json_t *object, const char *key, size_t *result, struct error *error)
{
    const json_t *value = get_member(object, key);
    return !value || json_convert_to_size(value, result) ||
           REJECT_MODEL(error, "\"%s\" must be a non-negative integer", key);
}

bool json_get_number(const json_t *object, const char *key, double *result, struct error *error)
{
    const json_t *value = get_member(object, key);
    if (json_is_number(value))
        *result = json_number_value(value);
    return !value || json_is_number(value) || REJECT_MODEL(error, "\"%s\" must be a number", key);
}

bool json_get_numbers(const json_t *object, const char *key, size_t count, double *result,
                      struct error *error)
{
    const json_t *value = get_member(object, key);
    return !value || json_convert_to_numbers(value, count, result) ||
           REJECT_MODEL(error, "\"%s\" must be an array of %zu numbers", key, count);
}

bool json_get_boolean(const json_t *object, const char *key, bool *result, struct error *error)
{
    const json_t *value = get_member(object, key);
    if (json_is_boolean(value))
        *result = json_is_true(value);
    return !value || json_is_boolean(value) || REJECT_MODEL(error, "\"%s\" must be true or false", key);
}

bool json_get_string(const json_t *object, const char *key, const char **result, struct error *error)
{
    const json_t *value = get_member(object, key);
    if (json_is_string(value))
        *result = json_string_value(value);
    return !value || json_is_string(value) || REJECT_MODEL(error, "\"%s\" must be a string", key);
}

bool json_get_array(const json_t *object, const char *key, json_t **result, struct error *error)
{
    json_t *value = get_member(object, key);
    if (json_is_array(value))
        *result = value;
    return !value || json_is_array(value) || REJECT_MODEL(error, "\"%s\" must be an array", key);
}

bool json_get_object(const json_t *object, const char *key, json_t **result, struct error *error)
{
    json_t *value = get_member(object, key);
    if (json_is_object(value))
        *result = value;
    return !value || json_is_object(value) || REJECT_MODEL(error, "\"%s\" must be an object", key);
}

bool json_check_keys(json_t *object, const char *const *allowed_keys, struct error *error)
{
    if (!json_is_object(object))
        return REJECT_MODEL(error, "expected a JSON object");
    for (void *iterator = json_object_iter(object); iterator;
         iterator = json_object_iter_next(object, iterator)) {
        if (!g_strv_contains(allowed_keys, json_object_iter_key(iterator))) {
            g_autofree char *list = g_strjoinv(", ", (char **)allowed_keys);
            return REJECT_MODEL(error, "\"%.100s\" is not a field; the fields are %s",
                                json_object_iter_key(iterator), list);
        }
    }
    return true;
}

json_t *json_make_number(double value)
{
    return fabs(value) < 0x1p53 && value == floor(value) ? json_integer((json_int_t)value) : json_real(value);
}

/* Returns a new reference to `value`, or to a copy in which whole numbers are integers. */
static json_t *restore_integers(json_t *value)
{
    if (json_is_real(value))
        return json_make_number(json_real_value(value));
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref(value);
    json_t *copy = json_is_object(value) ? json_object() : json_array();
    json_copy_attributes(copy, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(copy, restore_integers(json_array_get(value, i)));
    return copy;
}

void json_copy_attributes(json_t *attributes, json_t *source)
{
    for (void *iterator = json_object_iter(source); iterator;
         iterator = json_object_iter_next(source, iterator))
        json_object_set_new(attributes, json_object_iter_key(iterator),
                            restore_integers(json_object_iter_value(iterator)));
}

json_t *json_make_valid_string(const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    return json_string_nocheck(valid);
}
