#include "server/import/readers/layer_options.h"

#include "server/import/readers/json_getters.h"
#include "server/import/readers/units.h"

static bool read_unit(const json_t *layer, const char *key, double *unit, struct error *error)
{
    const json_t *value = json_object_get(layer, key);
    if (!value || json_is_null(value))
        return true;
    *unit = json_is_string(value) ? units_parse_name(json_string_value(value)) : json_number_value(value);
    return *unit > 0 ||
           REJECT_MODEL(error,
                        "\"%s\" must be a number of metres above 0, or m, cm, mm, km, in, ft, yd or us-ft",
                        key);
}

/* Sets `index` to the position of the member's value in the NULL-terminated `choices`, if it is present. */
static bool read_choice(const json_t *layer, const char *key, const char *const *choices, int *index,
                        struct error *error)
{
    const char *value = NULL;
    if (!json_get_string(layer, key, &value, error))
        return false;
    for (int i = 0; value && choices[i]; i++) {
        if (g_ascii_strcasecmp(value, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return !value || REJECT_MODEL(error, "\"%s\" must be one of %s, not \"%.50s\"", key, list, value);
}

static bool read_up_axis(const json_t *layer, enum up_axis *up, struct error *error)
{
    const char *axis = NULL;
    if (!json_get_string(layer, "up", &axis, error))
        return false;
    if (axis && g_ascii_strcasecmp(axis, "y") != 0 && g_ascii_strcasecmp(axis, "z") != 0)
        return REJECT_MODEL(error, "\"up\" must be \"y\" or \"z\", not \"%.50s\"", axis);
    if (axis)
        *up = g_ascii_tolower(*axis) == 'z' ? UP_Z : UP_Y;
    return true;
}

static bool read_placement(const json_t *layer, struct layer_options *layer_options, struct error *error)
{
    bool by_floor = json_is_array(json_object_get(layer, "position"));
    bool by_origin = json_is_array(json_object_get(layer, "origin"));
    if (by_floor && by_origin)
        return REJECT_MODEL(error, "give \"position\" or \"origin\", not both");
    if (by_floor || by_origin)
        layer_options->anchor = by_floor ? ANCHOR_FLOOR : ANCHOR_ORIGIN;
    double *scale = layer_options->scale;
    return json_get_numbers(layer, "position", 3, layer_options->position, error) &&
           json_get_numbers(layer, "origin", 3, layer_options->position, error) &&
           json_get_number(layer, "turn", &layer_options->rotation_degrees, error) &&
           json_get_numbers(layer, "scale", 3, scale, error) &&
           (scale[0] * scale[1] * scale[2] != 0 || REJECT_MODEL(error, "\"scale\" must not contain 0"));
}

static bool read_choices(const json_t *layer, struct layer_options *options, struct error *error)
{
    int glass = GLASS_AUTOMATIC;
    int heights = HEIGHTS_AUTOMATIC;
    int object_class = -1;
    bool ok = read_choice(layer, "glass", (const char *[]){"auto", "clear", "opaque", NULL}, &glass, error) &&
              read_choice(layer, "heights", (const char *[]){"auto", "absolute", "above_ground", NULL},
                          &heights, error) &&
              read_choice(layer, "class", object_class_names, &object_class, error);
    options->glass = (enum glass_mode)glass;
    options->heights = (enum height_mode)heights;
    options->has_class = object_class >= 0;
    options->object_class = (enum object_class)MAX(object_class, 0);
    return ok;
}

bool layer_options_parse(json_t *layer, struct layer_options *options, struct error *error)
{
    static const char *const KEYS[] = {"model",   "unit",         "up",          "crs",   "position",
                                       "origin",  "turn",         "scale",       "class", "glass",
                                       "heights", "height_field", "height_unit", "table", NULL};
    return json_check_keys(layer, KEYS, error) && json_get_string(layer, "model", &options->model, error) &&
           json_get_string(layer, "crs", &options->crs, error) &&
           json_get_string(layer, "height_field", &options->height_field, error) &&
           json_get_string(layer, "table", &options->table, error) &&
           read_unit(layer, "unit", &options->unit, error) &&
           read_unit(layer, "height_unit", &options->height_unit, error) &&
           read_up_axis(layer, &options->up, error) && read_placement(layer, options, error) &&
           read_choices(layer, options, error) &&
           (options->model ||
            REJECT_MODEL(error, "\"model\" is required: a path relative to the scene file's directory"));
}
