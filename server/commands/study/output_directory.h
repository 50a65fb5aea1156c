/* Replaces the study in a directory, whole or not at all, and leaves every other file as it is. A file is the
 * study's own if the directory's manifest has its checksum, or if version 0.1.0, which had none, wrote it. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/error.h"

#define STUDY_REPORT "index.html"

struct output_file {
    const char *name; /* without a directory */
    const uint8_t *data;
    size_t size;
};

/* Fails early if the report or a table would replace a file that is not the study's own. */
bool output_directory_check(const char *path, struct error *error);
/* `files` includes STUDY_REPORT. With `overwrite`, they replace any file of the same name. */
bool output_directory_install(const char *path, const struct output_file *files, size_t count, bool overwrite,
                              struct error *error);
