#include "server/cli/merged_scene.h"

#include <fcntl.h>
#include <jansson.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/model_formats.h"
#include "server/storage/file_io.h"

#define MAX_LAYER_NAME_CHARACTERS 30 /* leaves room in NAME_SIZE for a suffix, at four bytes each */
#define MAX_UNUSED_SECONDS (30L * 24 * 3600)

static bool add_layer(json_t *layers, const char *model, struct error *error)
{
    g_autofree char *path = g_canonicalize_filename(model, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return error_set(error, ERROR_NOT_FOUND, "%s: no such file or directory", model);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR) && model_detect_format(path) == FORMAT_UNKNOWN) {
        g_autofree char *explanation = model_explain_unknown_format(path);
        return error_set(error, ERROR_PARAMS, "%s: %s", model, explanation);
    }
    if (model_detect_format(path) == FORMAT_SCENE || !g_utf8_validate(path, -1, NULL))
        return error_set(error, ERROR_PARAMS,
                         "%s: --merge takes models whose paths are UTF-8, and no scene files", model);
    g_autofree char *scene_name = model_get_scene_name(path);
    g_autofree char *stem =
        g_utf8_substring(scene_name, 0, MIN(g_utf8_strlen(scene_name, -1), MAX_LAYER_NAME_CHARACTERS));
    g_autoptr(GString) name = g_string_new(stem);
    for (int number = 2; json_object_get(layers, name->str); number++)
        g_string_printf(name, "%s-%d", stem, number);
    json_object_set_new(layers, name->str, json_pack("{ss}", "model", path));
    return true;
}

/* Removes the directories that no running server has locked, and that none has opened for a long time. */
static void remove_unused_directories(const char *parent)
{
    g_autoptr(GPtrArray) paths = file_list_directory(parent);
    for (guint i = 0; i < paths->len; i++) {
        int descriptor = open(paths->pdata[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        struct stat status;
        if (fstat(descriptor, &status) == 0 && time(NULL) - status.st_mtime > MAX_UNUSED_SECONDS &&
            flock(descriptor, LOCK_EX | LOCK_NB) == 0)
            file_remove_tree(paths->pdata[i]);
        close(descriptor);
    }
}

/* Creates `directory` if needed, and marks it as used. Its descriptor holds the lock until the process exits.
 */
static bool lock_directory(const char *directory, struct error *error)
{
    int descriptor =
        g_mkdir_with_parents(directory, 0700) == 0 ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return error_set_from_errno(error, "create the merged scene's directory");
    flock(descriptor, LOCK_SH);
    futimens(descriptor, NULL);
    return true;
}

char *merged_scene_write_file(const char *data_directory, char *const *models, struct error *error)
{
    json_auto_t *document = json_pack("{si ss s{}}", "version", 1, "axes", "first_layer", "layers");
    for (char *const *model = models; *model; model++)
        if (!add_layer(json_object_get(document, "layers"), *model, error))
            return NULL;
    g_autofree char *text = json_dumps(document, JSON_INDENT(2));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *parent = g_build_filename(data_directory, "merged", NULL);
    g_autofree char *directory = g_build_filename(parent, hash, NULL);
    g_autofree char *first_path = g_canonicalize_filename(models[0], NULL);
    g_autofree char *name = model_get_scene_name(first_path);
    g_autofree char *path = g_strdup_printf("%s/%s.scene.json", directory, name);
    bool ok = lock_directory(directory, error) &&
              (g_file_test(path, G_FILE_TEST_IS_REGULAR) || file_write_atomically(path, text, true, error));
    remove_unused_directories(parent);
    return ok ? g_steal_pointer(&path) : NULL;
}
