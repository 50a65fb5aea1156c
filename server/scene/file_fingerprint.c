#include "server/scene/file_fingerprint.h"

#include <sys/stat.h>

/* Serialized as this struct followed by the NUL-terminated path. All zero for a missing file. */
struct file_fingerprint {
    int64_t size, inode;
    int64_t mtime_us, ctime_us; /* tools that restore mtime cannot restore ctime */
};

static int64_t convert_to_microseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * G_USEC_PER_SEC + (uint64_t)time.tv_nsec / 1000);
}

static struct file_fingerprint read_fingerprint(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (struct file_fingerprint){0};
    return (struct file_fingerprint){status.st_size, (int64_t)status.st_ino,
                                     convert_to_microseconds(status.st_mtim),
                                     convert_to_microseconds(status.st_ctim)};
}

void file_fingerprint_append(GString *fingerprints, const char *path, int64_t read_since)
{
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *absolute =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
    struct file_fingerprint fingerprint = read_fingerprint(absolute);
    if (fingerprint.ctime_us > read_since && fingerprint.ctime_us <= g_get_real_time())
        fingerprint.size = -1;
    g_string_append_len(fingerprints, (const char *)&fingerprint, sizeof fingerprint);
    g_string_append_len(fingerprints, absolute, (gssize)strlen(absolute) + 1);
}

bool file_fingerprint_verify_all(const char *fingerprints, size_t bytes)
{
    const char *end = fingerprints + bytes;
    while (end - fingerprints > (ptrdiff_t)sizeof(struct file_fingerprint)) {
        const char *path = fingerprints + sizeof(struct file_fingerprint);
        const char *path_end = memchr(path, 0, (size_t)(end - path));
        if (!path_end)
            return false;
        struct file_fingerprint current = read_fingerprint(path);
        if (memcmp(&current, fingerprints, sizeof current) != 0)
            return false;
        fingerprints = path_end + 1;
    }
    return fingerprints == end;
}
