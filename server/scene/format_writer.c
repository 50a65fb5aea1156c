#include "server/scene/format_writer.h"

#include <errno.h>
#include <lz4.h>
#include <zstd.h>

#define ZSTD_LEVEL 1

void format_writer_init(struct format_writer *writer, FILE *file)
{
    *writer =
        (struct format_writer){.file = file, .footer = {.version = FORMAT_VERSION, .magic = FORMAT_MAGIC}};
    for (int table = 0; table < TABLE_COUNT; table++)
        writer->tables[table] = g_array_new(FALSE, TRUE, (guint)format_record_bytes[table]);
}

void format_writer_destroy(struct format_writer *writer)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_unref(writer->tables[table]);
}

static void write_bytes(struct format_writer *writer, const void *bytes, size_t size)
{
    if (writer->write_errno == 0 && fwrite(bytes, 1, size, writer->file) != size)
        writer->write_errno = errno;
}

GBytes *format_compress_block(const void *bytes, size_t size)
{
    char compressed[LZ4_COMPRESSBOUND(PAGE_MAX_BYTES)];
    return g_bytes_new(compressed,
                       (size_t)LZ4_compress_default(bytes, compressed, (int)size, sizeof compressed));
}

void format_recompress_block(GBytes **compressed)
{
    size_t lz4_size = 0;
    const char *lz4_block = g_bytes_get_data(*compressed, &lz4_size);
    g_autofree char *bytes = g_malloc(PAGE_MAX_BYTES);
    g_autofree char *frame = g_malloc(lz4_size);
    int size = LZ4_decompress_safe(lz4_block, bytes, (int)lz4_size, PAGE_MAX_BYTES);
    size_t frame_size = ZSTD_compress(frame, lz4_size, bytes, (size_t)size, ZSTD_LEVEL);
    if (ZSTD_isError(frame_size))
        return;
    g_bytes_unref(*compressed);
    *compressed = g_bytes_new(frame, frame_size);
}

void format_writer_add_block(struct format_writer *writer, enum format_table table, GBytes *compressed)
{
    size_t size = 0;
    const void *bytes = g_bytes_get_data(compressed, &size);
    struct format_block block = {writer->footer.tables_offset, (uint32_t)size,
                                 format_compute_block_checksum(bytes, size)};
    g_array_append_val(writer->tables[table], block);
    write_bytes(writer, bytes, size);
    writer->footer.tables_offset += size;
}

void format_writer_add_stream(struct format_writer *writer, enum format_table table, const void *bytes,
                              size_t size)
{
    for (size_t offset = 0; offset < size; offset += PAGE_MAX_BYTES) {
        g_autoptr(GBytes) compressed =
            format_compress_block((const char *)bytes + offset, MIN(size - offset, PAGE_MAX_BYTES));
        format_writer_add_block(writer, table, compressed);
    }
}

void format_writer_add_string(struct format_writer *writer, enum format_table table, const char *text)
{
    g_array_append_vals(writer->tables[table], text, (guint)strlen(text) + 1);
}

/* No fsync: after a power failure the checksums mismatch and the model is imported again. */
bool format_writer_finish(struct format_writer *writer, struct error *error)
{
    struct format_footer *footer = &writer->footer;
    for (int table = 0; table < TABLE_COUNT; table++)
        footer->counts[table] = writer->tables[table]->len;
    size_t size = format_get_table_offset(footer, TABLE_COUNT);
    g_autofree char *tables = g_malloc0(size);
    for (int table = 0; table < TABLE_COUNT; table++)
        if (footer->counts[table] > 0)
            memcpy(tables + format_get_table_offset(footer, table), writer->tables[table]->data,
                   footer->counts[table] * format_record_bytes[table]);
    footer->checksum = format_compute_checksum(tables, footer);
    write_bytes(writer, tables, size);
    write_bytes(writer, footer, sizeof *footer);
    if (writer->write_errno == 0 && fflush(writer->file) != 0)
        writer->write_errno = errno;
    return writer->write_errno == 0 ||
           error_set(error, error_get_code_for_errno(writer->write_errno),
                     "cannot write the prepared model: %s", g_strerror(writer->write_errno));
}
