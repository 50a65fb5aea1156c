#include "server/commands/capture/manifest_file.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/commands/capture/image_file.h"

enum { MANIFEST_VERSION = 1, LOCK_RETRY_INTERVAL_MS = 20 };
#define LINE_PREFIX "{\"version\":1,\"file\":\""

static int compare_file_names(const void *a, const void *b, G_GNUC_UNUSED void *user)
{
    size_t digits_a = strcspn(a, "."), digits_b = strcspn(b, ".");
    return digits_a == digits_b ? strcmp(a, b) : digits_a < digits_b ? -1 : 1;
}

static bool set_write_error(const struct manifest_file *file, struct error *error)
{
    return error_set(error, ERROR_SYSTEM, "cannot write %s: %s", file->path, g_strerror(errno));
}

struct manifest_file *manifest_file_create(const char *directory, const char *name)
{
    struct manifest_file *file = g_new(struct manifest_file, 1);
    *file = (struct manifest_file){.directory = g_strdup(directory),
                                   .name = g_strdup(name),
                                   .path = g_build_filename(directory, name, NULL),
                                   .lines = g_tree_new_full(compare_file_names, NULL, g_free, g_free)};
    return file;
}

static void unlock_file(struct manifest_file *file)
{
    if (file->stream)
        (void)fclose(g_steal_pointer(&file->stream));
}

void manifest_file_free(struct manifest_file *file)
{
    if (!file)
        return;
    unlock_file(file);
    g_tree_unref(file->lines);
    g_free(file->directory);
    g_free(file->name);
    g_free(file->path);
    g_free(file);
}

/* Returns false if `stream` is not a manifest. Skips a line that a killed run or a power failure truncated.
 */
static bool read_lines(FILE *stream, GTree *lines)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stream) > 0) {
        json_auto_t *entry = json_loads(g_strchomp(line), 0, NULL);
        const char *file, *sha256;
        int version;
        if (json_unpack(entry, "{si ss ss}", "version", &version, "file", &file, "sha256", &sha256) == 0 &&
            version == MANIFEST_VERSION)
            g_tree_replace(lines, g_strdup(file), g_strdup(line));
        else if (entry || strncmp(line, LINE_PREFIX, MIN(strlen(line), strlen(LINE_PREFIX))) != 0)
            return false;
    }
    return !ferror(stream);
}

bool manifest_file_read(struct manifest_file *file)
{
    g_tree_remove_all(file->lines);
    /* On SMB, a locked file can be read only through the descriptor that holds the lock. */
    if (file->stream)
        return fseek(file->stream, 0, SEEK_SET) == 0 && read_lines(file->stream, file->lines);
    FILE *stream = fopen(file->path, "re");
    if (!stream)
        return false;
    bool is_manifest = read_lines(stream, file->lines);
    (void)fclose(stream);
    return is_manifest;
}

/* The previous holder of the lock may have replaced the file after it was opened here. */
static bool is_stream_current(const struct manifest_file *file)
{
    struct stat stream_status, path_status;
    return fstat(fileno(file->stream), &stream_status) == 0 && stat(file->path, &path_status) == 0 &&
           stream_status.st_ino == path_status.st_ino;
}

bool manifest_file_lock(struct manifest_file *file, int timeout_ms, struct error *error)
{
    for (int elapsed_ms = 0;; elapsed_ms += LOCK_RETRY_INTERVAL_MS) {
        file->stream = fopen(file->path, "a+e");
        if (!file->stream)
            return set_write_error(file, error);
        /* Any error but EWOULDBLOCK means that the file system has no locks. */
        if (flock(fileno(file->stream), LOCK_EX | LOCK_NB) == 0 ? is_stream_current(file)
                                                                : errno != EWOULDBLOCK)
            return true;
        unlock_file(file);
        if (elapsed_ms >= timeout_ms)
            return error_set(error, ERROR_BUSY, "another capture is writing %s", file->path);
        g_usleep(LOCK_RETRY_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
}

bool manifest_file_is_appendable(const struct manifest_file *file)
{
    struct stat status;
    char last_byte = 0;
    if (lstat(file->path, &status) != 0 || S_ISLNK(status.st_mode) || status.st_nlink > 1)
        return false;
    return status.st_size == 0 ||
           (pread(fileno(file->stream), &last_byte, 1, status.st_size - 1) == 1 && last_byte == '\n');
}

json_t *manifest_file_find(const struct manifest_file *file, const char *image_name)
{
    const char *line = g_tree_lookup(file->lines, image_name);
    return line ? json_loads(line, 0, NULL) : NULL;
}

bool manifest_file_append(struct manifest_file *file, json_t *entry, struct error *error)
{
    json_auto_t *versioned = json_pack("{si}", "version", MANIFEST_VERSION);
    json_object_update(versioned, entry);
    char *line = json_dumps(versioned, JSON_COMPACT);
    const char *image_name = json_string_value(json_object_get(entry, "file"));
    bool is_unchanged = g_strcmp0(line, g_tree_lookup(file->lines, image_name)) == 0;
    g_tree_replace(file->lines, g_strdup(image_name), line);
    return is_unchanged || (fprintf(file->stream, "%s\n", line) > 0 && fflush(file->stream) == 0) ||
           set_write_error(file, error);
}

bool manifest_file_replace(struct manifest_file *file, struct error *error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(file->lines); node; node = g_tree_node_next(node))
        g_string_append_c(g_string_append(text, g_tree_node_value(node)), '\n');
    g_autoptr(GBytes) bytes = g_bytes_new_static(text->str, text->len);
    bool succeeded = image_file_write(file->directory, file->name, bytes, error);
    unlock_file(file);
    return succeeded;
}
