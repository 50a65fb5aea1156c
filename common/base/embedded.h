/* Files built into the program by CMake's embed_files(). */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path; /* NULL ends a table */
    const char *data; /* followed by a NUL that `size` excludes */
    size_t size;
};

/* NULL if the table has no such path. */
const struct embedded_file *embedded_find_file(const struct embedded_file *table, const char *path);
