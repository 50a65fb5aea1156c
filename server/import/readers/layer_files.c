#include "server/import/readers/layer_files.h"

#include <stdlib.h>

#include "common/base/model_formats.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/file_selection.h"

#define MAX_VISITED_ENTRIES 1000000 /* bounds the time, also in a cycle of symbolic links */

struct file_search {
    struct import_context *import;
    GPtrArray *paths;
    GHashTable *searched_directories; /* real paths */
    size_t visited_count;
};

static bool is_plain_directory(const char *path)
{
    return model_detect_format(path) != FORMAT_GEODATABASE && g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool is_model_file(const char *path)
{
    return model_detect_format(path) != FORMAT_UNKNOWN && model_detect_format(path) != FORMAT_SCENE;
}

/* Returns the paths in `directory`, without hidden ones. */
static GPtrArray *list_entries(struct file_search *search, const char *directory)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (search->visited_count > MAX_VISITED_ENTRIES)
        return paths;
    g_autoptr(GPtrArray) names = file_resolver_list_directory(search->import, directory);
    if (names->len > 0 || file_resolver_is_path_allowed(search->import, directory))
        import_record_source(search->import, directory);
    search->visited_count += names->len;
    for (guint i = 0; i < names->len; i++)
        if (*(const char *)names->pdata[i] != '.')
            g_ptr_array_add(paths, g_build_filename(directory, names->pdata[i], NULL));
    return paths;
}

/* A symbolic link to an ancestor of its own directory would add that directory's siblings. */
static bool is_link_to_ancestor(const char *path, const char *real_directory)
{
    g_autofree char *target = realpath(path, NULL);
    return target && file_resolver_is_inside_directory(target, real_directory);
}

/* Appends the models in and below `directory`. A tileset.json stands for its whole directory. */
static void collect_models(struct file_search *search, const char *directory)
{
    g_autofree char *real_directory = realpath(directory, NULL);
    if (!real_directory || !g_hash_table_add(search->searched_directories, g_strdup(real_directory)))
        return;
    g_autoptr(GPtrArray) entries = list_entries(search, directory);
    for (guint i = 0; i < entries->len; i++)
        if (model_detect_format(entries->pdata[i]) == FORMAT_TILESET) {
            g_ptr_array_add(search->paths, g_strdup(entries->pdata[i]));
            return;
        }
    for (guint i = 0; i < entries->len; i++) {
        const char *path = entries->pdata[i];
        bool is_directory = is_plain_directory(path);
        if (is_directory && !is_link_to_ancestor(path, real_directory))
            collect_models(search, path);
        else if (!is_directory && is_model_file(path))
            g_ptr_array_add(search->paths, g_strdup(path));
    }
}

static bool matches_component(const char *pattern, const char *path)
{
    g_autofree char *folded_pattern = g_ascii_strdown(pattern, -1);
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *folded_name = g_ascii_strdown(name, -1);
    return g_pattern_match_simple(folded_pattern, folded_name);
}

/* Adds the models below `path` that match the remaining `components` of a pattern, in any letter case. */
static void add_matches(struct file_search *search, const char *path, char *const *components)
{
    if (!*components) {
        if (is_plain_directory(path))
            collect_models(search, path);
        else if (is_model_file(path))
            g_ptr_array_add(search->paths, g_strdup(path));
        return;
    }
    g_autofree char *literal = g_build_filename(path, *components, NULL);
    if (!strpbrk(*components, "*?") && g_file_test(literal, G_FILE_TEST_EXISTS)) {
        add_matches(search, literal, components + 1);
        return;
    }
    g_autoptr(GPtrArray) entries = list_entries(search, path);
    for (guint i = 0; i < entries->len; i++)
        if (matches_component(*components, entries->pdata[i]) &&
            (!components[1] || is_plain_directory(entries->pdata[i])))
            add_matches(search, entries->pdata[i], components + 1);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *layer_files_expand(struct import_context *import, const char *manifest_path, const char *model,
                              bool *is_expanded, struct error *error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) searched_directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct file_search search = {import, paths, searched_directories, 0};
    g_autofree char *path = file_resolver_resolve_path(import, manifest_path, model);
    bool is_allowed = file_resolver_is_path_allowed(import, path);
    bool is_pattern = is_allowed && strpbrk(model, "*?") && strlen(model) < PATH_MAX &&
                      !g_file_test(path, G_FILE_TEST_EXISTS);
    *is_expanded = is_pattern || (is_allowed && *model && is_plain_directory(path));
    g_autofree char *directory = !is_pattern                 ? g_strdup(path)
                                 : g_path_is_absolute(model) ? g_strdup("/")
                                                             : g_path_get_dirname(manifest_path);
    if (is_pattern) {
        g_auto(GStrv) components = g_strsplit_set(model, "/\\", -1);
        add_matches(&search, directory, components);
    } else if (*is_expanded) {
        collect_models(&search, path);
    } else {
        g_ptr_array_add(paths, g_steal_pointer(&path));
    }

    g_ptr_array_sort(paths, compare_paths);
    if (*is_expanded)
        file_selection_filter_directory(import, directory, paths);
    if (search.visited_count > MAX_VISITED_ENTRIES)
        error_set(error, ERROR_LIMIT, "its directories have more than %d entries", MAX_VISITED_ENTRIES);
    else if (paths->len == 0)
        error_set(error, ERROR_MODEL,
                  is_pattern ? "the pattern matches no model file" : "the directory has no model files");
    else
        return g_steal_pointer(&paths);
    return NULL;
}

bool layer_files_is_other_raster_series(const char *path, const char *other_path)
{
    if (!model_format_is_raster(model_detect_uncompressed_format(other_path)))
        return false;
    g_autofree char *series = file_selection_get_series(path);
    g_autofree char *other_series = file_selection_get_series(other_path);
    return !g_str_equal(series, other_series);
}
