#include "server/registry/model_paths.h"

#include <stdlib.h>

#include "common/base/builtin_scenes.h"
#include "common/base/log.h"
#include "common/base/model_formats.h"
#include "common/view/scene_metadata.h"
#include "server/storage/file_io.h"
#include "server/storage/names.h"

void model_paths_init(struct model_paths *models)
{
    models->names = g_ptr_array_new_with_free_func(g_free);
    models->paths = g_hash_table_new_full(name_compute_hash, name_is_equivalent, NULL, g_free);
}

void model_paths_destroy(struct model_paths *models)
{
    g_hash_table_unref(models->paths);
    g_ptr_array_unref(models->names);
}

/* Resolves symlinks in the directory only, so that one model has one cache file. The file itself may be a
 * symlink whose target changes, with textures in the symlink's directory. */
static char *resolve_absolute_path(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *real = realpath(directory, NULL);
    g_autofree char *file = g_path_get_basename(path);
    return real ? g_build_filename(real, file, NULL) : g_canonicalize_filename(path, NULL);
}

static bool add_model(struct model_paths *models, const char *path, struct error *error)
{
    g_autofree char *name = model_get_scene_name(path);
    if (*name == '\0' || strlen(name) >= NAME_SIZE)
        return error_set(error, ERROR_PARAMS, "%s: scene name length %zu is outside the range 1 to %d bytes",
                         path, strlen(name), NAME_SIZE - 1);
    g_autofree char *absolute = resolve_absolute_path(path);
    const char *existing_path = g_hash_table_lookup(models->paths, name);
    if (existing_path)
        return g_str_equal(existing_path, absolute) ||
               error_set(error, ERROR_EXISTS, "%s and %s have the same scene name \"%s\"; rename one",
                         existing_path, absolute, name);
    g_hash_table_insert(models->paths, name, g_steal_pointer(&absolute));
    g_ptr_array_add(models->names, g_steal_pointer(&name));
    return true;
}

/* The first file with a scene name takes it. A manifest often shares its name with a model in the same
 * directory, and so do the GIS data that a model was made from, its TIFF textures and its archive. */
static int get_registration_rank(const char *path)
{
    enum model_format format = model_detect_format(path);
    bool is_source_data = format == FORMAT_CITYGML || format == FORMAT_TILESET || format >= FORMAT_GEOPACKAGE;
    return format == FORMAT_SCENE ? 0 : 1 + is_source_data;
}

static int compare_registration_order(const void *a, const void *b)
{
    const char *first = *(char *const *)a;
    const char *second = *(char *const *)b;
    int rank_order = get_registration_rank(first) - get_registration_rank(second);
    return rank_order != 0 ? rank_order : strcmp(first, second);
}

static bool add_directory(struct model_paths *models, const char *directory, struct error *error)
{
    g_autoptr(GPtrArray) paths = file_list_directory(directory);
    g_ptr_array_sort(paths, compare_registration_order);
    bool has_models = false;
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (strrchr(path, '/')[1] == '.' || !model_has_unambiguous_extension(path) ||
            g_file_test(path, G_FILE_TEST_IS_DIR) != (model_detect_format(path) == FORMAT_GEODATABASE))
            continue;
        has_models = true;
        if (!add_model(models, path, error))
            log_warning("model skipped: %s", error->message);
    }
    g_autofree char *extensions = model_list_extensions();
    return has_models || error_set(error, ERROR_NOT_FOUND, "%s has no models (%s)", directory, extensions);
}

bool model_paths_is_name_reserved(const struct model_paths *models, const char *name)
{
    return builtin_scene_find(name) || g_hash_table_contains(models->paths, name);
}

bool model_paths_add(struct model_paths *models, const char *path, struct error *error)
{
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    if (model_detect_format(canonical) == FORMAT_GEODATABASE)
        return add_model(models, canonical, error);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return add_directory(models, path, error);
    if (model_detect_format(path) != FORMAT_UNKNOWN)
        return add_model(models, path, error);
    g_autofree char *explanation = model_explain_unknown_format(path);
    return error_set(error, ERROR_PARAMS, "%s is neither a directory nor a model: %s", path, explanation);
}
