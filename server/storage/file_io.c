#include "server/storage/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

bool error_set_from_errno(struct error *error, const char *operation)
{
    return error_set(error, errno == EEXIST ? ERROR_EXISTS : error_get_code_for_errno(errno), "cannot %s: %s",
                     operation, g_strerror(errno));
}

bool file_sync_parent(const char *path, struct error *error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: some network file systems neither support nor need fsync on a directory. */
    bool synced = (descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL)) ||
                  error_set_from_errno(error, "write to the data directory");
    if (descriptor >= 0)
        close(descriptor);
    return synced;
}

bool file_write_atomically(const char *path, const char *text, bool replace, struct error *error)
{
    g_autofree char *suffix = random_generate_hex(8);
    g_autofree char *temp_path = g_strconcat(path, ".draft-", suffix, NULL);
    int descriptor = open(temp_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return error_set_from_errno(error, "write to the data directory");
    bool committed = (dprintf(descriptor, "%s\n", text) > 0 && fsync(descriptor) == 0 &&
                      (replace ? rename(temp_path, path) : link(temp_path, path)) == 0) ||
                     error_set_from_errno(error, "write to the data directory");
    close(descriptor);
    unlink(temp_path);
    return committed && file_sync_parent(path, error);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *walk_state)
{
    (void)remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

GPtrArray *file_list_directory(const char *directory)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

int data_directory_lock(const char *data_directory, struct error *error)
{
    g_autofree char *path = g_build_filename(data_directory, "lock", NULL);
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0 && TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX)) == 0)
        return descriptor;
    error_set_from_errno(error, "lock the data directory");
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

char *random_generate_hex(size_t bytes)
{
    g_autofree uint8_t *random_bytes = g_malloc(bytes);
    if (uv_random(NULL, NULL, random_bytes, bytes, 0, NULL) != 0)
        g_error("uv_random failed: no system entropy source");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < bytes; i++)
        g_string_append_printf(text, "%02x", random_bytes[i]);
    return g_string_free(text, FALSE);
}
