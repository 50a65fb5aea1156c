/* Writes and verifies captured image files. Thread-safe and blocking. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

enum { SHA256_HEX_SIZE = 65 };

void sha256_compute_hex(const void *data, size_t size, char text[SHA256_HEX_SIZE]);

/* Writes atomically, without fsync: the next run detects a corrupt file by its hash. */
bool image_file_write(const char *output_directory, const char *name, GBytes *bytes, struct error *error);

enum image_file_state {
    IMAGE_FILE_MISSING,
    IMAGE_FILE_IDENTICAL, /* it holds the expected bytes */
    IMAGE_FILE_DAMAGED, /* it holds a part of them, truncated or zero-filled, as a power failure leaves it */
    IMAGE_FILE_DIFFERENT,
};

/* Compares the file with `expected`. Sets `sha256` to the file's hash, or to "" if it is not a readable
 * regular file. */
enum image_file_state image_file_compare(const char *output_directory, const char *name, GBytes *expected,
                                         char sha256[SHA256_HEX_SIZE]);

/* Returns whether the file exists and its hash equals `sha256`. */
bool image_file_has_hash(const char *output_directory, const char *name, const char *sha256);
