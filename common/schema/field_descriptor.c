/* Validates JSON against field descriptors and stores it in a struct. */
#include "common/schema/field_descriptor.h"

#include <glib.h>
#include <math.h>

#include "common/base/datetime.h"

#define MAX_QUOTED_CHARACTERS 48 /* of a rejected value or name */

/* A field's path in the document, as a linked list that is formatted only on error. */
struct field_path {
    const struct field_path *parent;
    const char *name;
};

static void append_path(GString *text, const struct field_path *path)
{
    if (path->parent)
        append_path(text, path->parent);
    g_string_append_printf(text, "%s%s", text->len ? "." : "", path->name);
}

static char *format_path(const struct field_path *path)
{
    GString *text = g_string_new("");
    append_path(text, path);
    return g_string_free(text, FALSE);
}

static char *truncate_text(const char *text)
{
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MAX_QUOTED_CHARACTERS));
    return g_strconcat(start, strlen(start) < strlen(text) ? "..." : "", NULL);
}

/* Stops the dump once it has more than a message shows: all of a large value would take 100 ms. */
static int append_dump_prefix(const char *text, size_t size, void *dump)
{
    return g_string_append_len(dump, text, (gssize)size)->len > 1024 ? -1 : 0;
}

static bool reject_value(const struct field_descriptor *descriptor, json_t *value,
                         const struct field_path *path, struct error *error)
{
    g_autofree char *field = format_path(path);
    g_autofree char *expected = field_describe_constraint(descriptor);
    g_autoptr(GString) dump = g_string_new(NULL);
    json_dump_callback(value, append_dump_prefix, dump, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    g_autofree char *actual = truncate_text(dump->len ? dump->str : "this value");
    return error_set(error, ERROR_PARAMS, "%s must be %s, not %s", *field ? field : "the document", expected,
                     actual);
}

static bool reject_unknown_field(const struct field_descriptor *table, const char *name,
                                 const struct field_path *parent, struct error *error)
{
    g_autofree char *start = truncate_text(name);
    g_autofree char *field = format_path(&(struct field_path){parent, start});
    g_autoptr(GString) known = g_string_new("");
    for (const struct field_descriptor *row = table; row->name; row++)
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", row->name);
    return error_set(error, ERROR_PARAMS, "unknown field %s; valid fields: %s", field,
                     known->len ? known->str : "none");
}

static void reset_field(const struct field_descriptor *descriptor, void *field)
{
    memset(field, 0, descriptor->size);
    switch (descriptor->type) {
    case FIELD_BOOL:
        if (descriptor->automatic)
            *(int *)field = FIELD_UNSET;
        else
            *(bool *)field = descriptor->default_value != 0;
        break;
    case FIELD_INT:
    case FIELD_CHOICE:
        *(int *)field = descriptor->automatic ? FIELD_UNSET : (int)descriptor->default_value;
        break;
    case FIELD_LONG:
        *(int64_t *)field = descriptor->automatic ? FIELD_UNSET_LONG : (int64_t)descriptor->default_value;
        break;
    case FIELD_NUMBER:
        *(double *)field = descriptor->automatic ? NAN : descriptor->default_value;
        break;
    case FIELD_VECTOR:
        for (int axis = 0; axis < 3; axis++)
            ((double *)field)[axis] = descriptor->automatic ? NAN : descriptor->default_vector[axis];
        break;
    case FIELD_GROUP:
        fields_set_defaults(descriptor->members, field);
        break;
    case FIELD_TEXT:
    case FIELD_TIME:
    case FIELD_TEXT_LIST:
    case FIELD_JSON:
        break;
    }
}

void fields_set_defaults(const struct field_descriptor *table, void *values)
{
    for (const struct field_descriptor *row = table; row->name; row++)
        reset_field(row, (char *)values + row->offset);
}

static bool read_number(const struct field_descriptor *descriptor, json_t *value, double *number)
{
    *number = json_number_value(value) + 0.0; /* normalize -0, which JSON integers cannot represent */
    return json_is_number(value) && *number >= descriptor->min && *number <= descriptor->max;
}

/* Also accepts integral reals such as 1280.0, which many JSON encoders emit. */
static bool read_int64(const struct field_descriptor *descriptor, json_t *value, int64_t *integer)
{
    double number;
    if (!read_number(descriptor, value, &number))
        return false;
    if (json_is_real(value) && (number != floor(number) || fabs(number) >= 0x1p63))
        return false;
    *integer = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
    return !descriptor->power_of_two || (*integer & (*integer - 1)) == 0;
}

static bool read_int(const struct field_descriptor *descriptor, json_t *value, int *field)
{
    int64_t integer;
    if (!read_int64(descriptor, value, &integer))
        return false;
    *field = (int)integer;
    return true;
}

static bool read_vector(const struct field_descriptor *descriptor, json_t *value, double vector[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        if (!read_number(descriptor, json_array_get(value, axis), &vector[axis]))
            return false;
    return json_array_size(value) == 3;
}

bool field_is_valid_text(const char *text, size_t size)
{
    for (const char *cursor = text; *cursor; cursor++)
        if (g_ascii_iscntrl(*cursor))
            return false;
    return *text && strlen(text) < size;
}

static bool read_text(json_t *value, char *field, size_t size)
{
    const char *text = json_string_value(value);
    if (!text || strlen(text) != json_string_length(value) || !field_is_valid_text(text, size))
        return false;
    memset(field, 0, size);
    g_strlcpy(field, text, size);
    return true;
}

static bool read_choice(const struct field_descriptor *descriptor, json_t *value, int *field)
{
    char name[32];
    if (!read_text(value, name, sizeof name))
        return false;
    for (*field = 0; descriptor->choices[*field]; ++*field)
        if (strcmp(name, descriptor->choices[*field]) == 0)
            return true;
    return false;
}

static bool read_text_list(const struct field_descriptor *descriptor, json_t *value, json_t **field)
{
    size_t count = json_array_size(value);
    if (!json_is_array(value) || (double)count > descriptor->max)
        return false;
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_array_get(value, i);
        if (!json_is_string(item) || strlen(json_string_value(item)) != json_string_length(item) ||
            (descriptor->choices && !read_choice(descriptor, item, &(int){0})))
            return false;
    }
    *field = count > 0 || descriptor->automatic ? value : NULL;
    return true;
}

static bool read_field(const struct field_descriptor *descriptor, json_t *value, void *field)
{
    struct datetime *datetime = field;
    switch (descriptor->type) {
    case FIELD_BOOL:
        if (descriptor->automatic)
            *(int *)field = json_is_true(value);
        else
            *(bool *)field = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_INT:
        return read_int(descriptor, value, field);
    case FIELD_LONG:
        return read_int64(descriptor, value, field);
    case FIELD_NUMBER:
        return read_number(descriptor, value, field);
    case FIELD_VECTOR:
        return read_vector(descriptor, value, field);
    case FIELD_CHOICE:
        return read_choice(descriptor, value, field);
    case FIELD_TEXT:
        return read_text(value, field, descriptor->size);
    case FIELD_TIME:
        return read_text(value, datetime->text, sizeof datetime->text) &&
               datetime_parse_timestamp(datetime->text, &datetime->timestamp);
    case FIELD_TEXT_LIST:
        return read_text_list(descriptor, value, field);
    case FIELD_JSON:
        if (descriptor->size)
            *(json_t **)field = value;
        return true;
    case FIELD_GROUP:
        if (descriptor->automatic)
            *(bool *)field = true;
        return json_is_object(value);
    }
    return false;
}

static bool merge_fields(const struct field_descriptor *table, void *values, json_t *patch,
                         const struct field_path *parent, struct error *error)
{
    const char *name;
    json_t *value;
    json_object_foreach(patch, name, value)
    {
        const struct field_descriptor *row = table;
        while (row->name && strcmp(row->name, name) != 0)
            row++;
        if (!row->name)
            return reject_unknown_field(table, name, parent, error);

        struct field_path path = {parent, name};
        if (row->derived_from && !json_object_get(patch, row->derived_from)) {
            g_autofree char *field_name = format_path(&path);
            return error_set(error, ERROR_PARAMS,
                             "%s is a result and cannot be set; set %s and the fields beside it", field_name,
                             row->derived_from);
        }
        void *field = (char *)values + row->offset;
        if (json_is_null(value))
            reset_field(row, field);
        else if (!read_field(row, value, field))
            return reject_value(row, value, &path, error);
        else if (row->type == FIELD_GROUP && !merge_fields(row->members, field, value, &path, error))
            return false;
    }
    return true;
}

bool fields_merge_patch(const struct field_descriptor *table, void *values, json_t *patch, const char *path,
                        struct error *error)
{
    struct field_path root = {NULL, path};
    if (patch && !json_is_object(patch))
        return reject_value(&(struct field_descriptor){.type = FIELD_GROUP}, patch, &root, error);
    return merge_fields(table, values, patch, &root, error);
}

static bool check_required(const struct field_descriptor *table, json_t *object,
                           const struct field_path *parent, struct error *error)
{
    for (const struct field_descriptor *row = table; row->name; row++) {
        struct field_path path = {parent, row->name};
        json_t *value = json_object_get(object, row->name);
        bool is_present = value && !json_is_null(value);
        if (row->required && !is_present) {
            g_autofree char *field = format_path(&path);
            g_autofree char *expected = field_describe_constraint(row);
            return error_set(error, ERROR_PARAMS, "%s is missing; it must be %s", field, expected);
        }
        if (is_present && row->type == FIELD_GROUP && !check_required(row->members, value, &path, error))
            return false;
    }
    return true;
}

bool fields_parse_params(const struct field_descriptor *table, void *values, json_t *params,
                         struct error *error)
{
    if (params && !json_is_object(params))
        return error_set(error, ERROR_PARAMS, "params must be an object of named values");
    fields_set_defaults(table, values);
    return merge_fields(table, values, params, NULL, error) && check_required(table, params, NULL, error);
}

bool fields_are_equal(const struct field_descriptor *table, const void *a, const void *b)
{
    for (const struct field_descriptor *row = table; row->name; row++) {
        const char *left = (const char *)a + row->offset, *right = (const char *)b + row->offset;
        if (row->type == FIELD_TEXT_LIST) {
            json_t *left_list = *(json_t *const *)left, *right_list = *(json_t *const *)right;
            if (left_list != right_list && !json_equal(left_list, right_list))
                return false;
        } else if (row->type != FIELD_GROUP) {
            if (memcmp(left, right, row->size) != 0)
                return false;
        } else if ((row->automatic && *left != *right) || !fields_are_equal(row->members, left, right)) {
            return false;
        }
    }
    return true;
}
