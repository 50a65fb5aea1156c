#include "server/commands/study/study.h"

#include <sys/stat.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "server/commands/shared/import_warnings.h"
#include "server/commands/shared/progress_bar.h"
#include "server/commands/study/option_values.h"
#include "server/commands/study/output_directory.h"
#include "server/commands/study/removal_positions.h"

static GBytes *read_input_file(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > LIMIT_INPUT_FILE_BYTES) {
        error_set(error, ERROR_LIMIT, "%s has %jd bytes, and the limit is %d", path, (intmax_t)status.st_size,
                  LIMIT_INPUT_FILE_BYTES);
        return NULL;
    }
    g_autofree char *data = NULL;
    gsize size = 0;
    g_autoptr(GError) read_error = NULL;
    if (g_file_get_contents(path, &data, &size, &read_error) && size > 0)
        return g_bytes_new_take(g_steal_pointer(&data), size);
    if (read_error)
        error_set(error, ERROR_PARAMS, "%s", read_error->message);
    else
        error_set(error, ERROR_PARAMS, "%s is empty", path);
    return NULL;
}

/* Returns a new patch with the settings that select and locate the scene. */
static json_t *create_scene_view(json_t *document)
{
    json_t *view = json_object_get(document, "view");
    return json_pack("{sO* sO* sO*}", "scene", json_object_get(view, "scene"), "model",
                     json_object_get(view, "model"), "site", json_object_get(view, "site"));
}

/* `kind` is "areas" or "windows". */
static bool append_features(json_t *document, struct client *client, const char *kind, const GPtrArray *paths,
                            struct error *error)
{
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GBytes) file = read_input_file(paths->pdata[i], error);
        if (!file)
            return false;
        json_auto_t *result = client_call_with_extras(
            client, "study.parse", json_pack("{ss so}", "kind", kind, "view", create_scene_view(document)),
            &(struct client_request_extras){.payload = file}, NULL, error);
        if (!result)
            return error_set(error, error->code, "%s: %s", (const char *)paths->pdata[i], error->message);
        json_array_extend(document_get_array(document, kind), json_object_get(result, kind));
    }
    return true;
}

static bool append_removals(const struct study_input *input, struct client *client, json_t *scene_info,
                            struct error *error)
{
    if (json_array_size(input->removal_positions) == 0)
        return true;
    json_t *scenarios = json_object_get(input->document, "scenarios");
    json_t *ids = document_get_array(json_array_get(scenarios, json_array_size(scenarios) - 1), "remove");
    json_auto_t *resolved =
        client_call(client, "study.resolve", json_pack("{sO}", "study", input->document), NULL, error);
    if (!resolved)
        return false;
    /* The existing site, in which the proposals' layers are hidden. */
    json_auto_t *view = create_scene_view(input->document);
    json_object_update(view,
                       json_object_get(json_array_get(json_object_get(resolved, "scenarios"), 0), "view"));
    return removal_positions_resolve(client, view, scene_info, input->removal_positions, ids, error);
}

static void show_progress(void *bar, double fraction)
{
    progress_bar_show(bar, (size_t)(100 * fraction), 0, 100);
}

static bool is_logged_import_warning(const char *warning, const char *scene)
{
    g_autofree char *scene_prefix = g_strdup_printf("Model %s: ", scene),
                    *layer_prefix = g_strdup_printf("Model %s, layer ", scene);
    return g_str_has_prefix(warning, scene_prefix) || g_str_has_prefix(warning, layer_prefix);
}

static void log_results(json_t *result, const char *scene)
{
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(result, "warnings"), index, entry)
    {
        if (json_is_string(entry) && !is_logged_import_warning(json_string_value(entry), scene))
            log_warning("%s", json_string_value(entry));
    }
    json_array_foreach(json_object_get(result, "summary"), index, entry)
    {
        const char *scenario, *criterion;
        int assessed_count, failed_count, unchanged_count;
        if (json_unpack(entry, "{ss ss si si si}", "scenario", &scenario, "criterion", &criterion, "assessed",
                        &assessed_count, "failed", &failed_count, "unchanged", &unchanged_count) == 0)
            log_info("%s, %s: %d pass, %d fail, %d under the target and no worse", scenario, criterion,
                     assessed_count - failed_count - unchanged_count, failed_count, unchanged_count);
    }
}

static bool install_files(json_t *entries, GBytes *payload, const char *output_directory, bool overwrite,
                          struct error *error)
{
    size_t count = json_array_size(entries), payload_size = payload ? g_bytes_get_size(payload) : 0;
    g_autofree struct output_file *files = g_new0(struct output_file, count + 1);
    for (size_t i = 0; i < MAX(count, 1); i++) {
        json_int_t offset, size;
        if (!payload ||
            json_unpack(json_array_get(entries, i), "{ss sI sI}", "name", &files[i].name, "offset", &offset,
                        "size", &size) != 0 ||
            (size_t)offset > payload_size || (size_t)size > payload_size - (size_t)offset)
            return error_set(error, ERROR_INTERNAL,
                             "files[%zu] of the study.run result is not a slice of its %zu bytes", i,
                             payload_size);
        files[i].data = (const uint8_t *)g_bytes_get_data(payload, NULL) + offset;
        files[i].size = (size_t)size;
    }
    return output_directory_install(output_directory, files, count, overwrite, error);
}

bool study_run_command(struct study_input *input, struct client *client, const char *output_directory,
                       bool overwrite, struct error *error)
{
    g_autoptr(GBytes) weather = input->weather_file ? read_input_file(input->weather_file, error) : NULL;
    if (input->weather_file && !weather)
        return false;
    /* The scene's warnings come first, because they may explain a later error. */
    json_auto_t *info = client_call(
        client, "scene.info", json_pack("{so}", "view", create_scene_view(input->document)), NULL, error);
    const char *scene = json_string_value(json_object_get(info, "name"));
    if (!info)
        return false;
    import_warnings_log(scene, json_object_get(info, "report"));
    if (!append_removals(input, client, info, error) ||
        !append_features(input->document, client, "areas", input->area_files, error) ||
        !append_features(input->document, client, "windows", input->window_files, error))
        return false;

    struct progress_bar bar = {0};
    g_autoptr(GBytes) payload = NULL;
    json_auto_t *result = client_call_with_extras(
        client, "study.run", json_pack("{sO}", "study", input->document),
        &(struct client_request_extras){weather, show_progress, &bar}, &payload, error);
    progress_bar_hide(&bar);
    if (!result && weather && g_str_has_prefix(error->message, "weather: "))
        error_set(error, error->code, "%s%s", input->weather_file, error->message + strlen("weather"));
    if (!result)
        return false;
    log_results(result, scene);
    return install_files(json_object_get(result, "files"), payload, output_directory, overwrite, error);
}
