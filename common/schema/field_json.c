/* Generates JSON, JSON Schema and constraint descriptions from field descriptors. */
#include <glib.h>
#include <math.h>

#include "common/schema/field_descriptor.h"

json_t *number_to_json(double number)
{
    if (!isfinite(number))
        return json_null();
    bool is_integer = fabs(number) <= 0x1p53 && number == floor(number);
    return is_integer ? json_integer((json_int_t)number) : json_real(number);
}

json_t *vector_to_json(const double vector[3])
{
    if (isnan(vector[0]))
        return json_null();
    json_t *array = json_array();
    for (int axis = 0; axis < 3; axis++)
        json_array_append_new(array, number_to_json(vector[axis]));
    return array;
}

static json_t *text_to_json(const char *text)
{
    return *text ? json_string(text) : json_null();
}

static json_t *field_to_json(const struct field_descriptor *descriptor, const void *field)
{
    const int *integer = field;
    switch (descriptor->type) {
    case FIELD_BOOL:
        if (!descriptor->automatic)
            return json_boolean(*(const bool *)field);
        return *integer == FIELD_UNSET ? json_null() : json_boolean(*integer);
    case FIELD_INT:
        return *integer == FIELD_UNSET ? json_null() : json_integer(*integer);
    case FIELD_LONG:
        return *(const int64_t *)field == FIELD_UNSET_LONG ? json_null()
                                                           : json_integer(*(const int64_t *)field);
    case FIELD_NUMBER:
        return number_to_json(*(const double *)field);
    case FIELD_VECTOR:
        return vector_to_json(field);
    case FIELD_CHOICE:
        return *integer == FIELD_UNSET ? json_null() : json_string_nocheck(descriptor->choices[*integer]);
    case FIELD_TEXT:
        return text_to_json(field);
    case FIELD_TIME:
        return text_to_json(((const struct datetime *)field)->text);
    case FIELD_GROUP:
        if (descriptor->automatic && !*(const bool *)field)
            return json_null();
        return fields_to_json(descriptor->members, field);
    case FIELD_TEXT_LIST:
        if (!descriptor->automatic && !*(json_t *const *)field)
            return json_array();
        break;
    case FIELD_JSON:
        break;
    }
    json_t *value = descriptor->size ? *(json_t *const *)field : NULL;
    return value ? json_incref(value) : json_null();
}

json_t *fields_to_json(const struct field_descriptor *table, const void *values)
{
    json_t *object = json_object();
    for (const struct field_descriptor *row = table; row->name; row++)
        if (!row->derived_from)
            json_object_set_new_nocheck(object, row->name,
                                        field_to_json(row, (const char *)values + row->offset));
    return object;
}

static json_t *create_default_json(const struct field_descriptor *descriptor)
{
    struct field_descriptor table[] = {*descriptor, {0}};
    table[0].offset = 0;
    g_autofree void *field = g_malloc0(MAX(descriptor->size, sizeof(double)));
    fields_set_defaults(table, field);
    return field_to_json(descriptor, field);
}

static json_t *create_range_schema(const struct field_descriptor *descriptor, const char *type)
{
    return json_pack("{ss so* so*}", "type", type, "minimum",
                     isfinite(descriptor->min) ? number_to_json(descriptor->min) : NULL, "maximum",
                     isfinite(descriptor->max) ? number_to_json(descriptor->max) : NULL);
}

static json_t *create_integer_schema(const struct field_descriptor *descriptor)
{
    json_t *schema = create_range_schema(descriptor, "integer");
    if (descriptor->power_of_two) {
        json_t *powers = json_array();
        for (json_int_t power = (json_int_t)descriptor->min; power <= (json_int_t)descriptor->max; power *= 2)
            json_array_append_new(powers, json_integer(power));
        json_object_set_new(schema, "enum", powers);
    }
    return schema;
}

static json_t *create_choice_schema(const struct field_descriptor *descriptor)
{
    json_t *names = json_array();
    for (const char *const *choice = descriptor->choices; *choice; choice++)
        json_array_append_new(names, json_string(*choice));
    return json_pack("{ss so}", "type", "string", "enum", names);
}

static json_t *create_type_schema(const struct field_descriptor *descriptor)
{
    switch (descriptor->type) {
    case FIELD_BOOL:
        return json_pack("{ss}", "type", "boolean");
    case FIELD_INT:
    case FIELD_LONG:
        return create_integer_schema(descriptor);
    case FIELD_NUMBER:
        return create_range_schema(descriptor, "number");
    case FIELD_VECTOR:
        return json_pack("{ss so si si}", "type", "array", "items", create_range_schema(descriptor, "number"),
                         "minItems", 3, "maxItems", 3);
    case FIELD_CHOICE:
        return create_choice_schema(descriptor);
    case FIELD_TEXT:
        return json_pack("{ss si si}", "type", "string", "minLength", 1, "maxLength",
                         (int)descriptor->size - 1);
    case FIELD_TIME:
        return json_pack("{ss ss}", "type", "string", "format", "date-time");
    case FIELD_TEXT_LIST:
        return json_pack("{ss so si}", "type", "array", "items",
                         descriptor->choices ? create_choice_schema(descriptor)
                                             : json_pack("{ss}", "type", "string"),
                         "maxItems", (int)descriptor->max);
    case FIELD_GROUP:
        return fields_create_schema(descriptor->members);
    case FIELD_JSON:
        break;
    }
    return descriptor->create_schema ? descriptor->create_schema() : json_object();
}

static void allow_null(json_t *schema)
{
    json_t *type = json_object_get(schema, "type");
    if (json_is_string(type))
        json_object_set_new(schema, "type", json_pack("[O s]", type, "null"));
    if (json_object_get(schema, "enum"))
        json_array_append_new(json_object_get(schema, "enum"), json_null());
}

json_t *field_create_schema(const struct field_descriptor *descriptor)
{
    json_t *schema = create_type_schema(descriptor);
    bool has_members = descriptor->type == FIELD_GROUP || descriptor->type == FIELD_JSON;
    if (!descriptor->required && (descriptor->automatic || !has_members)) {
        json_t *default_value = create_default_json(descriptor);
        if (json_is_null(default_value) || descriptor->automatic)
            allow_null(schema);
        json_object_set_new(schema, "default", default_value);
    }
    json_object_update_new(schema, json_pack("{ss* ss* ss* so*}", "title", descriptor->title, "description",
                                             descriptor->help, "x-unit", descriptor->unit, "x-step",
                                             descriptor->step > 0 ? number_to_json(descriptor->step) : NULL));
    return schema;
}

json_t *fields_create_schema(const struct field_descriptor *table)
{
    json_t *properties = json_object(), *required = json_array();
    for (const struct field_descriptor *row = table; row->name; row++) {
        if (!row->derived_from)
            json_object_set_new(properties, row->name, field_create_schema(row));
        if (row->required)
            json_array_append_new(required, json_string(row->name));
    }
    json_t *schema =
        json_pack("{ss so sb}", "type", "object", "properties", properties, "additionalProperties", false);
    if (json_array_size(required))
        json_object_set(schema, "required", required);
    json_decref(required);
    return schema;
}

static char *describe_range(const struct field_descriptor *descriptor, const char *noun)
{
    if (descriptor->min == descriptor->max)
        return g_strdup_printf("%g", descriptor->min);
    return g_strdup_printf("%s from %.16g to %.16g", noun, descriptor->min, descriptor->max);
}

char *field_describe_constraint(const struct field_descriptor *descriptor)
{
    switch (descriptor->type) {
    case FIELD_BOOL:
        return g_strdup("true or false");
    case FIELD_INT:
    case FIELD_LONG:
        return describe_range(descriptor, descriptor->power_of_two ? "a power of two" : "an integer");
    case FIELD_NUMBER:
        return describe_range(descriptor, "a number");
    case FIELD_VECTOR:
        return describe_range(descriptor, "an array of three numbers");
    case FIELD_CHOICE: {
        g_autofree char *names = g_strjoinv(", ", (char **)descriptor->choices);
        return g_strconcat("one of ", names, NULL);
    }
    case FIELD_TEXT:
        return g_strdup_printf("a string of 1 to %zu bytes without control characters", descriptor->size - 1);
    case FIELD_TIME:
        return g_strdup(
            "an RFC 3339 time from 1800 to 2200 with its offset, such as 2027-03-21T14:30:00+01:00");
    case FIELD_TEXT_LIST: {
        if (!descriptor->choices)
            return g_strdup_printf("an array of at most %.0f strings", descriptor->max);
        g_autofree char *names = g_strjoinv(", ", (char **)descriptor->choices);
        return g_strconcat("an array with any of ", names, NULL);
    }
    case FIELD_GROUP:
        return g_strdup("an object");
    case FIELD_JSON:
        break;
    }
    json_t *schema = create_type_schema(descriptor);
    const char *type = json_string_value(json_object_get(schema, "type"));
    char *description = type ? g_strconcat("a JSON ", type, NULL) : g_strdup("a JSON value");
    json_decref(schema);
    return description;
}
