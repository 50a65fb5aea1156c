#include "server/storage/data_directory.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "server/storage/file_io.h"
#include "server/storage/records.h"
#include "server/storage/upload_staging.h"

char *data_directory_open(const char *requested_path, struct error *error)
{
    g_autofree char *directory = requested_path ? g_canonicalize_filename(requested_path, NULL)
                                                : g_build_filename(g_get_user_data_dir(), "shadecast", NULL);
    const char *subdirectories[] = {"incoming",
                                    "uploads",
                                    SCENE_RECORDS.directory,
                                    VIEW_RECORDS.directory,
                                    STUDY_RECORDS.directory,
                                    WEATHER_RECORDS.directory};
    for (size_t i = 0; i < G_N_ELEMENTS(subdirectories); i++) {
        g_autofree char *path = g_build_filename(directory, subdirectories[i], NULL);
        if (g_mkdir_with_parents(path, 0700) != 0) {
            error_set(error, ERROR_SYSTEM, "cannot use the data directory %s: %s; choose another with --data",
                      directory, g_strerror(errno));
            return NULL;
        }
    }
    return g_steal_pointer(&directory);
}

static bool is_stale(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && time(NULL) - status.st_mtime > STALE_SECONDS;
}

static void remove_stale_temp_files(const char *data_directory, const struct record_kind *kind)
{
    g_autofree char *directory = g_build_filename(data_directory, kind->directory, NULL);
    g_autoptr(GPtrArray) paths = file_list_directory(directory);
    for (guint i = 0; i < paths->len; i++)
        if (strstr(strrchr(paths->pdata[i], '/'), ".json.draft-") && is_stale(paths->pdata[i]))
            file_remove_tree(paths->pdata[i]);
}

/* Selects only directories that contain a `tally` file, in case --data points at unrelated files. */
static void find_orphaned_uploads(const char *data_directory, const char *subdirectory,
                                  GHashTable *referenced_ids, GPtrArray *orphans)
{
    g_autofree char *directory = g_build_filename(data_directory, subdirectory, NULL);
    g_autoptr(GPtrArray) paths = file_list_directory(directory);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *usage_path = g_build_filename(path, "tally", NULL);
        if (!g_hash_table_contains(referenced_ids, strrchr(path, '/') + 1) &&
            (is_stale(path) || staging_is_abandoned(path)) && g_file_test(usage_path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(orphans, g_strdup(path));
    }
}

/* An unreadable record may reference any upload, and an unreadable directory lists as empty. */
static bool are_all_records_readable(const char *data_directory, size_t readable_count)
{
    g_autofree char *path = g_build_filename(data_directory, SCENE_RECORDS.directory, NULL);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    size_t record_count = 0;
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        record_count += g_str_has_suffix(name, ".json");
    return directory && record_count == readable_count;
}

void data_directory_collect_garbage(const char *data_directory)
{
    remove_stale_temp_files(data_directory, &SCENE_RECORDS);
    remove_stale_temp_files(data_directory, &VIEW_RECORDS);

    /* Nothing is published while the lock is held, so an upload that is an orphan now stays one. */
    struct error ignored;
    int lock = data_directory_lock(data_directory, &ignored);
    if (lock < 0)
        return;
    g_autoptr(GPtrArray) orphans = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) referenced_ids = g_hash_table_new(g_str_hash, g_str_equal);
    find_orphaned_uploads(data_directory, "incoming", referenced_ids, orphans);
    g_autoptr(GPtrArray) scenes = upload_list(data_directory);
    for (guint i = 0; i < scenes->len; i++)
        g_hash_table_add(referenced_ids, ((struct upload *)scenes->pdata[i])->id);
    if (are_all_records_readable(data_directory, scenes->len))
        find_orphaned_uploads(data_directory, "uploads", referenced_ids, orphans);
    close(lock);
    for (guint i = 0; i < orphans->len; i++)
        file_remove_tree(orphans->pdata[i]);
}
