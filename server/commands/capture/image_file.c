#include "server/commands/capture/image_file.h"

#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* OpenSSL's SHA-256 is several times as fast as GLib's. */
void sha256_compute_hex(const void *data, size_t size, char text[SHA256_HEX_SIZE])
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(data, size, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        g_snprintf(text + 2 * i, 3, "%02x", digest[i]);
}

bool image_file_write(const char *output_directory, const char *name, GBytes *bytes, struct error *error)
{
    /* The temporary name is deterministic, so that the next run replaces one left by a killed run. */
    g_autofree char *temporary_path = g_strdup_printf("%s/.%s.part", output_directory, name);
    g_autofree char *path = g_build_filename(output_directory, name, NULL);
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autoptr(GError) glib_error = NULL;
    unlink(temporary_path); /* GLib does not truncate an existing file */
    if (g_file_set_contents_full(temporary_path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0666,
                                 &glib_error) &&
        rename(temporary_path, path) == 0)
        return true;
    error_set(error, ERROR_SYSTEM, "cannot write %s: %s", path,
              glib_error ? glib_error->message : g_strerror(errno));
    unlink(temporary_path);
    return false;
}

enum image_file_state image_file_compare(const char *output_directory, const char *name, GBytes *expected,
                                         char sha256[SHA256_HEX_SIZE])
{
    g_autofree char *path = g_build_filename(output_directory, name, NULL);
    g_autofree char *actual = NULL;
    size_t actual_size, expected_size = 0;
    struct stat status;
    sha256[0] = '\0';
    if (lstat(path, &status) != 0)
        return IMAGE_FILE_MISSING;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &actual, &actual_size, NULL))
        return IMAGE_FILE_DIFFERENT;
    sha256_compute_hex(actual, actual_size, sha256);

    const char *expected_data = expected ? g_bytes_get_data(expected, &expected_size) : NULL;
    bool is_identical = actual_size == expected_size;
    for (size_t i = 0; i < actual_size; i++) {
        if (i >= expected_size || (actual[i] != expected_data[i] && actual[i] != 0))
            return IMAGE_FILE_DIFFERENT;
        is_identical &= actual[i] == expected_data[i];
    }
    return is_identical ? IMAGE_FILE_IDENTICAL : IMAGE_FILE_DAMAGED;
}

bool image_file_has_hash(const char *output_directory, const char *name, const char *sha256)
{
    char actual[SHA256_HEX_SIZE];
    image_file_compare(output_directory, name, NULL, actual);
    return g_strcmp0(actual, sha256) == 0;
}
