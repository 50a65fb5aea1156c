/* File fingerprints (size, inode, mtime, ctime) detect changed files without reading them. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends the fingerprint of `path`, which need not exist. A file that changed after `read_since`
 * (microseconds, from g_get_real_time) may have been read inconsistently, so its fingerprint never
 * matches. */
void file_fingerprint_append(GString *fingerprints, const char *path, int64_t read_since);

/* True if every fingerprint matches its file. Returns false for malformed input. */
bool file_fingerprint_verify_all(const char *fingerprints, size_t bytes);
