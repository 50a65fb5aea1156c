/* A document in a file may name files where the server's names things: models, areas, windows, weather and
 * criteria. This replaces each with what the server needs. */
#include "server/commands/study/study_options.h"

#include <math.h>

#include "common/base/model_formats.h"
#include "server/commands/study/option_values.h"

#define DOCUMENT_SUFFIX "study.json"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool has_suffix(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) &&
           g_ascii_strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

bool study_is_document_path(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return has_suffix(name, "." DOCUMENT_SUFFIX) || g_ascii_strcasecmp(name, DOCUMENT_SUFFIX) == 0;
}

static json_t *load_object(const char *path, struct error *error)
{
    g_autofree char *text = NULL;
    gsize size;
    g_autoptr(GError) read_error = NULL;
    if (!g_file_get_contents(path, &text, &size, &read_error)) {
        error_set(error, ERROR_PARAMS, "%s", read_error->message);
        return NULL;
    }
    size_t start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t json_error;
    json_auto_t *json = json_loadb(text + start, size - start, JSON_REJECT_DUPLICATES, &json_error);
    if (json_is_object(json))
        return json_incref(json);
    if (json)
        error_set(error, ERROR_PARAMS, "%s must hold a JSON object", path);
    else
        error_set(error, ERROR_PARAMS, "%s, line %d: %s", path, json_error.line, json_error.text);
    return NULL;
}

static char *resolve_path(const char *directory, const char *path)
{
    return directory && !g_path_is_absolute(path) ? g_build_filename(directory, path, NULL) : g_strdup(path);
}

/* Returns the scene's name. A model file is also handed to the private server; anything else is a name
 * already. */
static char *register_model(struct study_input *input, const char *directory, const char *model)
{
    g_autofree char *path = resolve_path(directory, model);
    bool is_file = model_detect_format(path) != FORMAT_UNKNOWN || g_file_test(path, G_FILE_TEST_IS_REGULAR);
    if (is_file && !g_ptr_array_find_with_equal_func(input->models, path, g_str_equal, NULL))
        g_ptr_array_add(input->models, g_steal_pointer(&path));
    return model_get_scene_name(model);
}

static void register_scene_member(struct study_input *input, const char *directory, json_t *parent)
{
    const char *model = json_string_value(json_object_get(parent, "scene"));
    g_autofree char *name = model ? register_model(input, directory, model) : NULL;
    if (name)
        json_object_set_new(parent, "scene", json_string(name));
}

static void register_proposals(struct study_input *input, const char *directory, size_t first_scenario)
{
    json_t *scenarios = json_object_get(input->document, "scenarios");
    for (size_t i = first_scenario; i < json_array_size(scenarios); i++) {
        json_t *additions = json_object_get(json_array_get(scenarios, i), "add");
        for (size_t n = 0; n < json_array_size(additions); n++)
            register_scene_member(input, directory, json_array_get(additions, n));
    }
}

static void take_file_member(json_t *document, const char *name, const char *directory, GPtrArray *paths)
{
    const char *path = json_string_value(json_object_get(document, name));
    if (!path)
        return;
    g_ptr_array_add(paths, resolve_path(directory, path));
    json_object_del(document, name);
}

/* `value` is a file if it has `extension` or a directory, and otherwise a name that the server knows. */
static char *find_file(const char *directory, const char *value, const char *extension)
{
    g_autofree char *path = resolve_path(directory, value);
    return has_suffix(value, extension) || strchr(value, '/') ? g_steal_pointer(&path) : NULL;
}

static bool set_standard(struct study_input *input, const char *directory, const char *value,
                         struct error *error)
{
    g_autofree char *path = find_file(directory, value, ".json"), *name = g_utf8_make_valid(value, -1);
    return json_object_set_new(input->document, "standard",
                               path ? load_object(path, error) : json_string(name)) == 0;
}

static void set_weather(struct study_input *input, const char *directory, const char *value)
{
    g_autofree char *name = g_utf8_make_valid(value, -1);
    g_free(input->weather_file);
    input->weather_file = find_file(directory, value, ".epw");
    json_object_set_new(input->document, "weather", input->weather_file ? json_null() : json_string(name));
}

static bool load_document(struct study_input *input, const char *path, struct error *error)
{
    json_t *document = load_object(path, error);
    if (!document)
        return false;
    json_decref(input->document);
    input->document = document;
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    if (strlen(name) > strlen("." DOCUMENT_SUFFIX))
        input->name = g_strndup(name, strlen(name) - strlen("." DOCUMENT_SUFFIX));
    register_scene_member(input, directory, json_object_get(document, "view"));
    register_proposals(input, directory, 0);
    take_file_member(document, "areas", directory, input->area_files);
    take_file_member(document, "windows", directory, input->window_files);
    const char *weather = json_string_value(json_object_get(document, "weather"));
    if (weather)
        set_weather(input, directory, weather);
    const char *standard = json_string_value(json_object_get(document, "standard"));
    return !standard || set_standard(input, directory, standard, error);
}

/* The first model is the scene, unless the document names one. */
static bool read_positional_arguments(struct study_input *input, char **paths, struct error *error)
{
    guint document_count = 0;
    for (char **path = paths; path && *path; path++)
        if (study_is_document_path(*path) && document_count++ == 0 && !load_document(input, *path, error))
            return false;
    if (document_count > 1 || (document_count == 0 && (!paths || paths[1])))
        return error_set(error, ERROR_PARAMS,
                         "give one MODEL, several with --merge, or one FILE.study.json; `shadecast study "
                         "--help` lists the options");
    json_t *view = document_get_object(input->document, "view");
    for (char **path = paths; *path; path++) {
        g_autofree char *name = study_is_document_path(*path) ? NULL : register_model(input, NULL, *path);
        if (name && !json_is_string(json_object_get(view, "scene")))
            json_object_set_new(view, "scene", json_string(name));
    }
    const char *scene = json_string_value(json_object_get(view, "scene"));
    if (scene && !input->name)
        input->name = g_strdup(scene);
    return scene ||
           error_set(error, ERROR_PARAMS, "the study has no view.scene; set it, or give a MODEL too");
}

/* Whether `json`, or an object in it, has the member "scene": `name`. */
static bool references_scene(json_t *json, const char *name)
{
    bool is_referenced = g_strcmp0(json_string_value(json_object_get(json, "scene")), name) == 0;
    for (size_t i = 0; i < json_array_size(json); i++)
        is_referenced |= references_scene(json_array_get(json, i), name);
    for (void *member = json_object_iter(json); member; member = json_object_iter_next(json, member))
        is_referenced |= references_scene(json_object_iter_value(member), name);
    return is_referenced;
}

static bool check_models_are_used(json_t *document, char **paths, struct error *error)
{
    for (char **path = paths; *path; path++) {
        g_autofree char *name = model_get_scene_name(*path);
        if (!study_is_document_path(*path) && !references_scene(document, name))
            return error_set(
                error, ERROR_PARAMS,
                "the study does not use %s, because its view.scene is %s; change that, or remove it", *path,
                json_string_value(json_object_get(json_object_get(document, "view"), "scene")));
    }
    return true;
}

bool study_input_init(struct study_input *input, const struct study_options *options, struct error *error)
{
    *input = (struct study_input){json_pack("{si}", "version", 1),
                                  g_ptr_array_new_with_free_func(g_free),
                                  g_ptr_array_new_with_free_func(g_free),
                                  g_ptr_array_new_with_free_func(g_free),
                                  json_array(),
                                  NULL,
                                  NULL};
    if (!read_positional_arguments(input, options->paths, error))
        return false;
    size_t scenario_count = json_array_size(json_object_get(input->document, "scenarios"));
    if (!study_apply_options(input->document, options, error) ||
        !study_parse_removal_positions(input->removal_positions, options, error) ||
        (options->standard && !set_standard(input, NULL, options->standard, error)))
        return false;
    json_t *standard = json_object_get(input->document, "standard");
    if (standard && !json_is_null(standard) &&
        !(isnan(options->required_hours) && isnan(options->required_percent)))
        return error_set(error, ERROR_PARAMS,
                         "--hours and --share are for a study without a standard; to change a standard, copy "
                         "its criteria");
    register_proposals(input, NULL, scenario_count);
    g_ptr_array_add(input->models, NULL);
    for (char **path = options->area_files; path && *path; path++)
        g_ptr_array_add(input->area_files, g_strdup(*path));
    for (char **path = options->window_files; path && *path; path++)
        g_ptr_array_add(input->window_files, g_strdup(*path));
    if (options->weather)
        set_weather(input, NULL, options->weather);
    return check_models_are_used(input->document, options->paths, error);
}

void study_input_clear(struct study_input *input)
{
    json_decref(input->document);
    json_decref(input->removal_positions);
    g_ptr_array_unref(input->models);
    g_ptr_array_unref(input->area_files);
    g_ptr_array_unref(input->window_files);
    g_free(input->weather_file);
    g_free(input->name);
}
