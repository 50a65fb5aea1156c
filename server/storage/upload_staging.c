#include "server/storage/upload_staging.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/descriptor_io.h"
#include "server/storage/file_io.h"

#define LEASE_FILE "lease"

enum { MAX_PATH_BYTES = 1024, MAX_PATH_DEPTH = 32, MAX_SEGMENT_BYTES = 255 };

struct upload_usage {
    int64_t bytes, files;
};

struct staged_file {
    char *data_directory, *directory, *temp_path, *target;
    int descriptor;
    struct upload_usage reserved; /* quota released on close */
};

bool staging_validate_id(const char *id, struct error *error)
{
    size_t length = strlen(id);
    return (length >= 8 && length <= 64 &&
            strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-") == length) ||
           error_set(error, ERROR_PARAMS, "an upload's id must be 8 to 64 letters, digits, '_' or '-'");
}

bool staging_validate_path(const char *path, struct error *error)
{
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    bool valid = *path && strlen(path) <= MAX_PATH_BYTES && g_strv_length(segments) <= MAX_PATH_DEPTH &&
                 g_utf8_validate(path, -1, NULL);
    for (char **segment = segments; valid && *segment; segment++)
        valid = **segment && strlen(*segment) <= MAX_SEGMENT_BYTES && !g_str_equal(*segment, ".") &&
                !g_str_equal(*segment, "..");
    return valid || error_set(error, ERROR_PARAMS,
                              "a file's path must be relative UTF-8 without \"..\": at most %d bytes, in %d "
                              "segments of %d bytes",
                              MAX_PATH_BYTES, MAX_PATH_DEPTH, MAX_SEGMENT_BYTES);
}

static char *get_staging_directory(const char *data_directory, const char *id)
{
    return g_build_filename(data_directory, "incoming", id, NULL);
}

static struct upload_usage read_usage(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "tally", NULL);
    g_autofree char *text = NULL;
    struct upload_usage usage = {0};
    if (g_file_get_contents(path, &text, NULL, NULL)) {
        char *rest;
        usage.bytes = g_ascii_strtoll(text, &rest, 10);
        usage.files = g_ascii_strtoll(rest, NULL, 10);
        /* A file that ends after its upload was aborted releases a reservation that no longer exists. */
        usage.bytes = MAX(usage.bytes, 0);
    }
    return usage;
}

/* Requires the data directory lock. */
static bool add_usage(const char *directory, int64_t bytes, int64_t files)
{
    struct upload_usage usage = read_usage(directory);
    g_autofree char *path = g_build_filename(directory, "tally", NULL);
    /* Fixed width, because the file is overwritten in place, which succeeds on a full disk too. */
    g_autofree char *text =
        g_strdup_printf("%20" PRId64 " %20" PRId64 "\n", usage.bytes + bytes, usage.files + files);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    bool written = write(descriptor, text, strlen(text)) == (ssize_t)strlen(text);
    close(descriptor);
    return written;
}

int64_t staging_get_upload_bytes(const struct upload *upload)
{
    g_autofree char *directory = g_path_get_dirname(upload->directory);
    return read_usage(directory).bytes;
}

struct usage_summary {
    int64_t total_bytes, max_bytes;
};

static struct usage_summary summarize_usage(const char *data_directory, const char *subdirectory)
{
    g_autofree char *parent = g_build_filename(data_directory, subdirectory, NULL);
    g_autoptr(GPtrArray) directories = file_list_directory(parent);
    struct usage_summary summary = {0};
    for (guint i = 0; i < directories->len; i++) {
        int64_t bytes = read_usage(directories->pdata[i]).bytes;
        summary.total_bytes += bytes;
        summary.max_bytes = MAX(summary.max_bytes, bytes);
    }
    return summary;
}

int64_t staging_get_largest_upload_bytes(const char *data_directory)
{
    return summarize_usage(data_directory, "uploads").max_bytes;
}

/* Requires the data directory lock. */
static bool reserve_quota(struct staged_file *file, int64_t size, const struct limits *limits,
                          struct error *error)
{
    struct upload_usage model = read_usage(file->directory);
    if (size > limits->upload_bytes - model.bytes)
        return error_set(error, ERROR_LIMIT, "an uploaded model may have at most %" PRId64 " bytes",
                         limits->upload_bytes);
    if (model.files >= LIMIT_UPLOAD_FILES)
        return error_set(error, ERROR_LIMIT, "an uploaded model may have at most %d files",
                         LIMIT_UPLOAD_FILES);
    int64_t unfinished_bytes = summarize_usage(file->data_directory, "incoming").total_bytes - model.bytes;
    int64_t free_bytes =
        limits->disk_bytes - summarize_usage(file->data_directory, "uploads").total_bytes - unfinished_bytes;
    if (model.bytes + size > free_bytes)
        return error_set(
            error, ERROR_NO_SPACE,
            "the model has at least %" PRId64 " bytes, and at most %" PRId64
            " are left of the upload quota (disk_bytes), of which other unfinished uploads hold %" PRId64
            "; delete a scene, or raise --max-disk",
            model.bytes + size, MAX(free_bytes, 0), unfinished_bytes);
    if (g_mkdir_with_parents(file->directory, 0700) != 0 || !add_usage(file->directory, size, 1))
        return error_set_from_errno(error, "store the upload");
    file->reserved = (struct upload_usage){size, 1};
    return true;
}

static bool open_temp_file(struct staged_file *file, struct error *error)
{
    file->descriptor = g_mkstemp_full(file->temp_path, O_WRONLY | O_CLOEXEC, 0600);
    return file->descriptor >= 0 || error_set_from_errno(error, "store the upload");
}

struct staged_file *staging_open_file(const char *data_directory, const char *id, const char *path,
                                      int64_t size, const struct limits *limits, struct error *error)
{
    if (!staging_validate_id(id, error) || !staging_validate_path(path, error))
        return NULL;
    int lock = data_directory_lock(data_directory, error);
    if (lock < 0)
        return NULL;
    struct staged_file *file = g_new0(struct staged_file, 1);
    file->data_directory = g_strdup(data_directory);
    file->directory = get_staging_directory(data_directory, id);
    file->temp_path = g_build_filename(file->directory, "draft-XXXXXX", NULL);
    file->target = g_build_filename(file->directory, "files", path, NULL);
    file->descriptor = -1;
    bool opened = reserve_quota(file, size, limits, error) && open_temp_file(file, error);
    close(lock);
    if (!opened)
        g_clear_pointer(&file, staging_close_file);
    return file;
}

bool staging_write_file(struct staged_file *file, const void *data, size_t size, struct error *error)
{
    if (!descriptor_write_all(file->descriptor, data, size))
        return error_set_from_errno(error, "store the upload");
    utimensat(AT_FDCWD, file->directory, NULL, 0); /* update mtime to prevent garbage collection */
    return true;
}

/* Calls fsync on each directory from the parent of file->target up to file->directory. */
static bool sync_directories(const struct staged_file *file, struct error *error)
{
    g_autofree char *path = g_strdup(file->target);
    for (; strlen(path) > strlen(file->directory); *strrchr(path, '/') = '\0')
        if (!file_sync_parent(path, error))
            return false;
    return true;
}

bool staging_commit_file(struct staged_file *file, struct error *error)
{
    g_autofree char *parent = g_path_get_dirname(file->target);
    struct stat previous;
    bool overwrites = stat(file->target, &previous) == 0;
    if (fsync(file->descriptor) != 0 || g_mkdir_with_parents(parent, 0700) != 0 ||
        rename(file->temp_path, file->target) != 0)
        return error_set_from_errno(error, "store the upload");
    file->reserved = overwrites ? (struct upload_usage){previous.st_size, 1} : (struct upload_usage){0};
    return sync_directories(file, error);
}

void staging_close_file(struct staged_file *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0) {
        close(file->descriptor);
        unlink(file->temp_path);
    }
    struct error ignored; /* garbage collection eventually releases the quota */
    int lock = file->reserved.files ? data_directory_lock(file->data_directory, &ignored) : -1;
    if (lock >= 0) {
        add_usage(file->directory, -file->reserved.bytes, -file->reserved.files);
        close(lock);
    }
    g_free(file->data_directory);
    g_free(file->directory);
    g_free(file->temp_path);
    g_free(file->target);
    g_free(file);
}

int staging_acquire_lease(const char *data_directory, const char *id, struct error *error)
{
    g_autofree char *directory = get_staging_directory(data_directory, id);
    g_autofree char *path = g_build_filename(directory, LEASE_FILE, NULL);
    int lock = data_directory_lock(data_directory, error);
    if (lock < 0)
        return -1;
    int lease = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lease < 0 || flock(lease, LOCK_SH) != 0) {
        error_set_from_errno(error, "store the upload");
        if (lease >= 0)
            close(lease);
        lease = -1;
    }
    close(lock);
    return lease;
}

void staging_remove_lease(const struct upload *upload)
{
    g_autofree char *directory = g_path_get_dirname(upload->directory);
    g_autofree char *path = g_build_filename(directory, LEASE_FILE, NULL);
    unlink(path);
}

bool staging_is_abandoned(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, LEASE_FILE, NULL);
    int lease = open(path, O_RDWR | O_CLOEXEC);
    if (lease < 0)
        return false;
    /* An owner that is done unlinks the file before it unlocks it. */
    bool abandoned = flock(lease, LOCK_EX | LOCK_NB) == 0 && access(path, F_OK) == 0;
    close(lease);
    return abandoned;
}

struct upload *staging_seal_upload(const char *data_directory, const char *id, const char *name,
                                   const char *path, struct error *error)
{
    g_autofree char *sealed_id = random_generate_hex(12);
    struct upload *upload = upload_new(data_directory, name, sealed_id, path);
    g_autofree char *source = get_staging_directory(data_directory, id);
    g_autofree char *destination = g_path_get_dirname(upload->directory);
    if ((rename(source, destination) == 0 || error_set_from_errno(error, "store the upload")) &&
        file_sync_parent(destination, error))
        return upload;
    upload_free(upload);
    return NULL;
}

void staging_reopen_upload(const char *data_directory, const char *id, const struct upload *upload)
{
    g_autofree char *source = g_path_get_dirname(upload->directory);
    g_autofree char *destination = get_staging_directory(data_directory, id);
    staging_remove_lease(upload);
    if (rename(source, destination) != 0)
        upload_discard(upload);
}

void staging_abort_upload(const char *data_directory, const char *id)
{
    g_autofree char *directory = get_staging_directory(data_directory, id);
    file_remove_tree(directory);
}
