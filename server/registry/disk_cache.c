#include "server/registry/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "server/scene/format.h"
#include "server/storage/file_io.h"

#define SCENE_EXTENSION ".prepared"
#define TEMP_EXTENSION ".draft"
#define TEMP_MAX_AGE_SECONDS (24 * 3600) /* for a temporary file whose name has no owner id */

static char *compute_hash(const void *bytes, size_t size)
{
    char hash[33];
    format_compute_hash(bytes, size, hash);
    return g_strdup(hash);
}

static struct flock describe_owner_lock(uint32_t owner_id)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner_id, .l_len = 1};
}

/* The lock file is outside the cache directory, which may be deleted at any time. */
static void acquire_owner_id(struct disk_cache *cache)
{
    g_autofree char *path = g_strconcat(cache->directory, ".lock", NULL);
    uint32_t owner_id = (uint32_t)g_random_int_range(1, INT32_MAX);
    struct flock lock = describe_owner_lock(owner_id);
    cache->lock_descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (cache->lock_descriptor >= 0 && fcntl(cache->lock_descriptor, F_OFD_SETLK, &lock) == 0)
        cache->owner_id = owner_id;
}

static void remove_if_abandoned(const struct disk_cache *cache, const char *path)
{
    if (!g_str_has_suffix(path, TEMP_EXTENSION))
        return;
    char *id_end;
    uint32_t owner_id = (uint32_t)g_ascii_strtoull(strrchr(path, '/') + 1, &id_end, 10);
    struct flock lock = describe_owner_lock(owner_id);
    struct stat status;
    bool is_abandoned = *id_end == '-' && owner_id != 0 && cache->owner_id != 0
                            ? owner_id != cache->owner_id &&
                                  fcntl(cache->lock_descriptor, F_OFD_GETLK, &lock) == 0 &&
                                  lock.l_type == F_UNLCK
                            : stat(path, &status) == 0 && time(NULL) - status.st_mtime > TEMP_MAX_AGE_SECONDS;
    if (is_abandoned)
        unlink(path);
}

bool disk_cache_init(struct disk_cache *cache, const char *data_directory, const char *importer,
                     uint64_t capacity_bytes, struct error *error)
{
    cache->lock_descriptor = -1;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) program = g_mapped_file_new(importer, FALSE, &cause);
    if (!program)
        return error_set(error, ERROR_SYSTEM,
                         "shadecast-import must be in the same directory as shadecast: %s", cause->message);
    cache->directory = g_build_filename(data_directory, "cache", NULL);
    cache->importer_hash =
        compute_hash(g_mapped_file_get_contents(program), g_mapped_file_get_length(program));
    cache->data_directory = g_strdup(data_directory);
    cache->capacity_bytes = capacity_bytes;
    acquire_owner_id(cache);
    return true;
}

void disk_cache_destroy(struct disk_cache *cache)
{
    if (cache->lock_descriptor >= 0)
        close(cache->lock_descriptor);
    g_free(cache->directory);
    g_free(cache->data_directory);
    g_free(cache->importer_hash);
}

char *disk_cache_get_path(const struct disk_cache *cache, const struct scene_source *source)
{
    g_autofree char *key =
        g_strdup_printf("%s %d %a %d %s\n%s\n%s %s", cache->importer_hash, source->up, source->unit,
                        source->root != NULL, source->conversion.source, source->conversion.target,
                        source->tile ? source->tile : "{}", source->path ? source->path : source->name);
    g_autofree char *hash = compute_hash(key, strlen(key));
    /* An upload's cache file name includes its directory, for disk_cache_remove_orphans. */
    bool is_upload = source->root && g_str_has_prefix(source->root, cache->data_directory);
    g_autofree char *owner =
        g_uri_escape_string(is_upload ? source->root + strlen(cache->data_directory) : "", NULL, FALSE);
    return g_strconcat(cache->directory, "/", hash, "-", owner, SCENE_EXTENSION, NULL);
}

void disk_cache_remove_orphans(const struct disk_cache *cache)
{
    g_autoptr(GPtrArray) paths = file_list_directory(cache->directory);
    for (guint i = 0; i < paths->len; i++) {
        remove_if_abandoned(cache, paths->pdata[i]);
        const char *dash = strchr(strrchr(paths->pdata[i], '/'), '-');
        if (!dash || !g_str_has_suffix(dash, SCENE_EXTENSION))
            continue;
        g_autofree char *owner =
            g_uri_unescape_segment(dash + 1, dash + strlen(dash) - strlen(SCENE_EXTENSION), NULL);
        g_autofree char *directory = g_strconcat(cache->data_directory, owner, NULL);
        if (!g_file_test(directory, G_FILE_TEST_EXISTS))
            unlink(paths->pdata[i]);
    }
}

char *disk_cache_make_temp_path(const struct disk_cache *cache)
{
    /* Created on every call, because the cache may be deleted while the server runs. A failure is reported
     * when the file is written. */
    g_mkdir_with_parents(cache->directory, 0700);
    g_autofree char *name = random_generate_hex(16);
    return g_strdup_printf("%s/%u-%s" TEMP_EXTENSION, cache->directory, cache->owner_id, name);
}

const struct prepared_model *disk_cache_open_model(const char *path)
{
    struct error error;
    const struct prepared_model *model = prepared_model_open(path, &error);
    if (!model && error.code != ERROR_NOT_FOUND)
        log_warning("%s: %s; preparing it again", path, error.message);
    if (model && !prepared_model_is_up_to_date(model))
        g_clear_pointer(&model, prepared_model_release);
    if (model)
        utimensat(AT_FDCWD, path, NULL, 0); /* updates the mtime for LRU eviction */
    return model;
}

struct disk_cache_file {
    const char *path;
    struct stat status;
};

static int compare_mtime_descending(const void *a, const void *b)
{
    struct timespec first = ((const struct disk_cache_file *)a)->status.st_mtim;
    struct timespec second = ((const struct disk_cache_file *)b)->status.st_mtim;
    if (first.tv_sec != second.tv_sec)
        return first.tv_sec < second.tv_sec ? 1 : -1;
    return (first.tv_nsec < second.tv_nsec) - (first.tv_nsec > second.tv_nsec);
}

/* A deleted file stays readable while it is open. */
void disk_cache_evict_files(const struct disk_cache *cache, GHashTable *retained)
{
    g_autoptr(GPtrArray) paths = file_list_directory(cache->directory);
    g_autoptr(GArray) scenes = g_array_new(FALSE, FALSE, sizeof(struct disk_cache_file));
    uint64_t total_bytes = 0;
    for (guint i = 0; i < paths->len; i++) {
        struct disk_cache_file file = {.path = paths->pdata[i]};
        if (stat(file.path, &file.status) != 0)
            continue;
        if (g_hash_table_contains(retained, file.path))
            total_bytes += (uint64_t)file.status.st_size;
        else if (g_str_has_suffix(file.path, SCENE_EXTENSION))
            g_array_append_val(scenes, file);
        else
            remove_if_abandoned(cache, file.path);
    }
    g_array_sort(scenes, compare_mtime_descending);
    for (guint i = 0; i < scenes->len; i++) {
        const struct disk_cache_file *file = &g_array_index(scenes, struct disk_cache_file, i);
        total_bytes += (uint64_t)file->status.st_size;
        if (total_bytes > cache->capacity_bytes)
            unlink(file->path);
    }
}

const struct prepared_model *disk_cache_commit_model(const char *temp_path, const char *path,
                                                     struct error *error)
{
    const struct prepared_model *model = prepared_model_open(temp_path, error);
    if (!model)
        error->code = ERROR_SYSTEM;
    else if (rename(temp_path, path) != 0)
        log_warning("cannot rename the prepared model to %s: %s", path, g_strerror(errno));
    return model;
}
