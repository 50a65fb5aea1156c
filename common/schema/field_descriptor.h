/* Field descriptors: a table that describes a C struct, and drives its defaults, JSON validation,
 * serialization and JSON Schema. Used for the view and for every method's params. Thread-safe.
 *
 *     static const struct field_descriptor fields[] = {
 *         {DESCRIBE_FIELD(struct start, max_fps, FIELD_NUMBER), .default_value = 60, .max = 1000},
 *         {0},
 *     };
 */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

#define FIELD_UNSET INT32_MIN /* an automatic bool, integer or choice that is null */
#define FIELD_UNSET_LONG INT64_MIN

struct datetime {
    char text[48];    /* the input string; "" for null */
    double timestamp; /* seconds since 1970 UTC */
};

enum field_type {
    FIELD_BOOL,   /* bool; an int if it is automatic */
    FIELD_INT,    /* int, from `min` to `max` */
    FIELD_LONG,   /* int64_t, from `min` to `max` */
    FIELD_NUMBER, /* double, from `min` to `max`; NaN for null */
    FIELD_VECTOR, /* double[3], each from `min` to `max`; NaN for null */
    FIELD_CHOICE, /* an enum or int: the index into `choices` */
    FIELD_TEXT,   /* char[], not empty and without control characters; "" for null */
    FIELD_TIME,   /* struct datetime, from RFC 3339 with an offset */
    FIELD_GROUP,  /* a struct that `members` describes */
    /* json_t *, borrowed from the input: an array of at most `max` strings, each one of `choices` if that is
     * set. NULL for null, and unless it is automatic also for an empty array. */
    FIELD_TEXT_LIST,
    FIELD_JSON, /* json_t *, borrowed from the input for the caller to check; NULL for null */
};

struct field_descriptor {
    const char *name; /* NULL ends a table */
    enum field_type type;
    size_t offset, size; /* FIELD_JSON may have no size, and is then not stored */
    bool required;
    /* Nullable and null by default; the value is computed later. Text, time and JSON fields are always
     * nullable. The struct of an automatic group starts with `bool is_set`. */
    bool automatic;
    /* Marks a FIELD_JSON that only results contain. It is accepted, and ignored, beside the field of this
     * name, so that a result can be submitted unchanged. JSON and schemas omit it. */
    const char *derived_from;
    double default_value; /* the default of a bool, number or choice */
    double default_vector[3];
    double min, max;
    bool power_of_two;
    const char *const *choices; /* ends with NULL */
    const struct field_descriptor *members;
    json_t *(*create_schema)(void); /* for FIELD_JSON: a new JSON Schema */
    const char *title, *unit, *help;
    double step; /* slider increment */
};

/* Initializes the name, type, offset and size of a descriptor. The JSON key is the name of `member`. */
#define DESCRIBE_FIELD(structure, member, kind)                                                              \
    .name = #member, .type = (kind), .offset = offsetof(structure, member),                                  \
    .size = sizeof(__typeof__(((structure *)0)->member))

/* Sets every field of `values` to its default. */
void fields_set_defaults(const struct field_descriptor *table, void *values);

/* Applies `patch`, an object or NULL, as a JSON merge patch in which null restores a default. `path` prefixes
 * field names in errors ("camera"), and may be "". On failure (ERROR_PARAMS) `values` is partially
 * modified. */
bool fields_merge_patch(const struct field_descriptor *table, void *values, json_t *patch, const char *path,
                        struct error *error);

/* Sets the defaults, then merges `params`, which must contain every required field. */
bool fields_parse_params(const struct field_descriptor *table, void *values, json_t *params,
                         struct error *error);

/* Compares every stored field (size > 0) of `a` and `b`. */
bool fields_are_equal(const struct field_descriptor *table, const void *a, const void *b);

/* Whether `text` is valid for a FIELD_TEXT buffer of `size` bytes. */
bool field_is_valid_text(const char *text, size_t size);

/* A new object with every field. */
json_t *fields_to_json(const struct field_descriptor *table, const void *values);

/* New JSON Schemas with `title`, `description`, `default`, the range or `enum`, `x-unit` and `x-step`: of one
 * field, and of the object that a table describes. */
json_t *field_create_schema(const struct field_descriptor *descriptor);
json_t *fields_create_schema(const struct field_descriptor *table);

/* Describes the valid values, such as "a number from 0 to 10". Free it with g_free. */
char *field_describe_constraint(const struct field_descriptor *descriptor);

/* Return new JSON. Integral values become JSON integers, and non-finite values become null. */
json_t *number_to_json(double number);
json_t *vector_to_json(const double vector[3]);
