#include "tests/support/view_fixture.h"

#include <glib.h>

json_t *parse_quoted_json(const char *text)
{
    g_autofree char *standard = g_strdelimit(g_strdup(text), "'", '"');
    json_error_t error;
    json_t *json = json_loads(standard, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!json)
        g_error("%s: %s", text, error.text);
    return json;
}

static uint32_t find_town_object(G_GNUC_UNUSED const struct scene_metadata *metadata, const char *id,
                                 struct error *error)
{
    if (g_str_equal(id, "hall"))
        return 1;
    return g_str_equal(id, "tower") ? 2 : error_set(error, ERROR_PARAMS, "no object has the id \"%s\"", id);
}

const struct scene_metadata *get_town_metadata(void)
{
    static const struct scene_metadata metadata = {
        .hash = "0123456789abcdef0123456789abcdef",
        .origin = {85100, 15, -447050},
        .bounds = {{85000, 0, -447100}, {85200, 30, -447000}},
        .bulk_bounds = {{85000, 0, -447100}, {85200, 30, -447000}},
        .object_count = 2,
        .find_object = find_town_object,
        .layer_count = 2,
        .layers = {{.name = "town", .bounds = {{85000, 0, -447100}, {85200, 20, -447000}}},
                   {.name = "tower", .bounds = {{85010, 2, -447030}, {85030, 30, -447020}}}},
    };
    return &metadata;
}
