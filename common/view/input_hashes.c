#include "common/view/input_hashes.h"

#include <glib.h>

#include "common/view/resolve.h"

#define WEATHER_LABEL_PREFIX "weather "

/* `up` and `unit` are in the label because the scene's hash depends on them. */
static void add_scene(json_t *hashes, const char *name, enum up_axis up, double unit, const char *hash)
{
    g_autoptr(GString) label = g_string_new(NULL);
    g_string_printf(label, "scene \"%s\"", name);
    if (up != UP_AUTOMATIC)
        g_string_append_printf(label, " (up %s)", up == UP_Y ? "y" : "z");
    if (unit != 0)
        g_string_append_printf(label, " (unit %.17g)", unit);
    json_object_set_new(hashes, label->str, json_string(hash));
}

void input_hashes_add_weather(json_t *hashes, const char *name, const char *hash)
{
    g_autofree char *label = g_strdup_printf(WEATHER_LABEL_PREFIX "\"%s\"", name);
    json_object_set_new(hashes, label, json_string(hash));
}

bool input_hashes_is_weather_label(const char *label)
{
    return g_str_has_prefix(label, WEATHER_LABEL_PREFIX);
}

json_t *input_hashes_create(const struct view *view, const struct scene_metadata *metadata)
{
    json_t *hashes = json_object();
    struct scene_key key;
    view_get_scene_key(view, &key);
    add_scene(hashes, key.scene, key.up, key.unit, metadata->base_hash);
    for (uint32_t i = 0; i < key.added_count; i++)
        add_scene(hashes, key.added[i].scene, key.added[i].up, key.added[i].unit, metadata->added_hashes[i]);

    struct direction_key direction_keys[2];
    for (size_t i = 0, count = view_list_direction_keys(view, metadata, direction_keys); i < count; i++) {
        const struct light_directions *directions = view_find_directions(view, &direction_keys[i]);
        if (directions && *directions->key.weather)
            input_hashes_add_weather(hashes, directions->key.weather, directions->weather_hash);
    }
    return hashes;
}

const char *input_hashes_find_conflict(json_t *hashes, json_t *other_hashes)
{
    const char *label;
    json_t *hash;
    json_object_foreach(hashes, label, hash)
    {
        json_t *other_hash = json_object_get(other_hashes, label);
        if (other_hash && !json_equal(hash, other_hash))
            return label;
    }
    return NULL;
}
