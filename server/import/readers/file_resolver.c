#include "server/import/readers/file_resolver.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/import/readers/archive.h"

#define GEODATABASE_CATALOG "a00000001.gdbtable"

bool file_resolver_is_inside_directory(const char *directory, const char *path)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 &&
           (length == 1 || path[length] == '/' || path[length] == '\0');
}

/* A missing file is classified by its nearest existing ancestor, so the result does not reveal which paths
 * exist outside the root. */
bool file_resolver_is_path_allowed(const struct import_context *import, const char *path)
{
    if (!import->root)
        return true;
    g_autofree char *prefix = g_strdup(path);
    for (;;) {
        g_autofree char *real = realpath(prefix, NULL);
        if (real)
            return file_resolver_is_inside_directory(import->root, real);
        char *slash = strrchr(prefix, '/');
        if (!slash || g_file_test(prefix, G_FILE_TEST_IS_SYMLINK) || strlen(prefix) >= PATH_MAX)
            return false;
        *slash = '\0';
    }
}

static bool check_file(struct import_context *import, const char *path, struct error *error)
{
    if (!file_resolver_is_path_allowed(import, path))
        return error_set(error, ERROR_MODEL, "the path is outside the model's directory");
    import_record_source(import, path);
    struct stat status;
    if (stat(path, &status) != 0)
        return REJECT_MODEL(error, "%s", g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return REJECT_MODEL(error, "not a regular file");
    if ((uint64_t)status.st_size > MAX_FILE_BYTES)
        return error_set(error, ERROR_LIMIT, "file size %jd exceeds the limit of %d GiB",
                         (intmax_t)status.st_size, (int)(MAX_FILE_BYTES >> 30));
    return true;
}

GBytes *file_resolver_open_file(struct import_context *import, const char *path, struct error *error)
{
    g_autofree char *catalog = model_detect_format(path) == FORMAT_GEODATABASE
                                   ? g_build_filename(path, GEODATABASE_CATALOG, NULL)
                                   : NULL;
    path = catalog ? catalog : path;
    struct archive *archive = archive_get_current(import);
    if (archive)
        return archive_read_member(archive, path, error);
    if (!check_file(import, path, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, &cause);
    if (mapped)
        return g_mapped_file_get_bytes(mapped);
    error_set(error, ERROR_MODEL, "%s", cause->message);
    return NULL;
}

bool file_resolver_has_path(const struct import_context *import, const char *path)
{
    const struct archive *archive = archive_get_current(import);
    return archive ? archive_contains_path(archive, path)
                   : file_resolver_is_path_allowed(import, path) && g_file_test(path, G_FILE_TEST_EXISTS);
}

GPtrArray *file_resolver_list_directory(const struct import_context *import, const char *directory)
{
    const struct archive *archive = archive_get_current(import);
    if (archive)
        return archive_list_directory(archive, directory);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries =
        file_resolver_is_path_allowed(import, directory) ? g_dir_open(directory, 0, NULL) : NULL;
    for (const char *entry; entries && (entry = g_dir_read_name(entries));)
        g_ptr_array_add(names, g_strdup(entry));
    return names;
}

static char *find_directory_entry(const struct import_context *import, const char *directory,
                                  const char *name)
{
    g_autofree char *exact = g_build_filename(directory, name, NULL);
    if (file_resolver_has_path(import, exact))
        return g_steal_pointer(&exact);
    g_autoptr(GPtrArray) entries = file_resolver_list_directory(import, directory);
    for (size_t i = 0; i < entries->len; i++)
        if (g_ascii_strcasecmp(entries->pdata[i], name) == 0)
            return g_build_filename(directory, entries->pdata[i], NULL);
    return NULL;
}

static char *find_path_ignoring_case(const struct import_context *import, const char *directory,
                                     char *const *components)
{
    char *path = g_strdup(directory);
    for (; path && *components; components++) {
        g_autofree char *parent = path;
        path = find_directory_entry(import, parent, *components);
    }
    return path;
}

char *file_resolver_resolve_path(struct import_context *import, const char *referrer, const char *name)
{
    g_autofree char *directory = g_path_get_dirname(referrer);
    g_autofree char *exact =
        g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(directory, name, NULL);
    if (!*name || strlen(name) >= PATH_MAX || file_resolver_has_path(import, exact))
        return g_steal_pointer(&exact);

    g_auto(GStrv) components = g_strsplit_set(name, "/\\", -1);
    char *base_name = components[g_strv_length(components) - 1];
    char *const *candidates[] = {components, (char *[]){base_name, NULL},
                                 (char *[]){"textures", base_name, NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        char *resolved = find_path_ignoring_case(import, directory, candidates[i]);
        if (resolved && i > 0)
            model_add_warning(import->model, "%s was not found, so %s is used", name,
                              resolved + strlen(directory) + (directory[1] != 0));
        if (resolved)
            return resolved;
        g_autofree char *relative = g_strjoinv("/", (char **)candidates[i]);
        g_autofree char *missing_path = g_build_filename(directory, relative, NULL);
        if (!archive_get_current(import) && file_resolver_is_path_allowed(import, missing_path))
            import_record_source(import, missing_path);
    }
    return g_steal_pointer(&exact);
}

char *file_resolver_resolve_uri(struct import_context *import, const char *referrer, const char *uri)
{
    g_autofree char *decoded = g_uri_unescape_string(uri, NULL);
    return file_resolver_resolve_path(import, referrer, decoded ? decoded : uri);
}

GBytes *file_resolver_open_sibling(struct import_context *import, const char *path, const char *extension)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    const char *dot = strrchr(base, '.');
    g_autofree char *name = g_strdup_printf("%.*s%s", (int)(dot ? dot - base : 0), base, extension);
    g_autofree char *sibling = find_directory_entry(import, directory, name);
    /* Opening a missing file records it, so that adding it later invalidates the cache. */
    if (!sibling)
        sibling = g_build_filename(directory, name, NULL);
    return file_resolver_open_file(import, sibling, &(struct error){0});
}
