#include "server/cli/base_view.h"

#include "common/base/model_formats.h"
#include "common/protocol/jsonrpc.h"

static bool set_size(json_t *view, const char *size, struct error *error)
{
    g_auto(GStrv) dimensions = g_strsplit_set(size, "xX", -1);
    gint64 width, height;
    if (g_strv_length(dimensions) != 2 ||
        !g_ascii_string_to_signed(dimensions[0], 10, 1, INT_MAX, &width, NULL) ||
        !g_ascii_string_to_signed(dimensions[1], 10, 1, INT_MAX, &height, NULL))
        return error_set(error, ERROR_PARAMS, "--size takes WIDTHxHEIGHT, such as 1920x1080, not \"%s\"",
                         size);
    json_auto_t *patch = json_pack("{s{si si}}", "image", "width", (int)width, "height", (int)height);
    json_object_update_recursive(view, patch);
    return true;
}

static bool is_directory(const char *scene)
{
    return g_file_test(scene, G_FILE_TEST_IS_DIR);
}

static void set_scenes(json_t *view, char **scenes, struct client_options *client)
{
    if (client->urls || !is_directory(scenes[0])) {
        g_autofree char *name = model_get_scene_name(scenes[0]);
        json_object_set_new(view, "scene", json_string(name));
    }
    g_autoptr(GStrvBuilder) models = g_strv_builder_new();
    for (char **scene = scenes; *scene; scene++)
        if (model_detect_format(*scene) != FORMAT_UNKNOWN || g_file_test(*scene, G_FILE_TEST_EXISTS))
            g_strv_builder_add(models, *scene);
    client->models = g_strv_builder_end(models);
}

json_t *base_view_create(const char *settings, const char *size, char **scenes, struct client_options *client,
                         struct error *error)
{
    json_auto_t *view = settings ? jsonrpc_parse_json(settings, strlen(settings), error) : json_object();
    if (!json_is_object(view)) {
        error_set(error, ERROR_PARAMS,
                  "--set takes a JSON object, such as '{\"image\": {\"quality\": 95}}'%s%s", view ? "" : ": ",
                  view ? "" : error->message);
        return NULL;
    }
    if (size && !set_size(view, size, error))
        return NULL;
    if (scenes)
        set_scenes(view, scenes, client);
    return json_incref(view);
}

bool cli_parse_format_option(const char *text, const char **format, const char **extension,
                             struct error *error)
{
    static const char *const formats[][2] = {{"jpeg", "jpg"}, {"png", "png"}, {"npy", "npy"}, {"npz", "npz"}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        *format = formats[i][0];
        *extension = formats[i][1];
        if (!text || g_ascii_strcasecmp(text, *format) == 0 || g_ascii_strcasecmp(text, *extension) == 0)
            return true;
    }
    return error_set(error, ERROR_PARAMS, "--format takes jpeg, png, npy or npz, not \"%s\"", text);
}
