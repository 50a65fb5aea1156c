/* Writes a prepared file sequentially. To publish it atomically, write to a temporary path and rename. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "server/scene/format.h"

struct format_writer {
    FILE *file;
    GArray *tables[TABLE_COUNT]; /* the caller appends to all but those of blocks */
    struct format_footer footer; /* the caller sets texel_count and detail_bytes */
    int write_errno;             /* of the first failure, or 0 */
};

/* `file` must be empty. */
void format_writer_init(struct format_writer *writer, FILE *file);
void format_writer_destroy(struct format_writer *writer);

/* Compresses at most PAGE_MAX_BYTES. Thread-safe. */
GBytes *format_compress_block(const void *bytes, size_t size);
/* Replaces a result of format_compress_block by a Zstandard frame if that is smaller. Thread-safe. */
void format_recompress_block(GBytes **compressed);
/* Writes a result of either, and appends its record to `table`. */
void format_writer_add_block(struct format_writer *writer, enum format_table table, GBytes *compressed);
/* Writes `bytes` as blocks of PAGE_MAX_BYTES. */
void format_writer_add_stream(struct format_writer *writer, enum format_table table, const void *bytes,
                              size_t size);
/* Appends `text` and its terminator to `table`. */
void format_writer_add_string(struct format_writer *writer, enum format_table table, const char *text);

/* Writes the tables and the footer, and flushes the file. Reports any earlier write failure. */
bool format_writer_finish(struct format_writer *writer, struct error *error);
