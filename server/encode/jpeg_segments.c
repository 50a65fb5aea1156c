#include "server/encode/jpeg_segments.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

#define MAX_QUALITY 100

/* Generates the canonical codes of `table` (ITU-T T.81, annex C). */
static void fill_codes(const JHUFF_TBL *table, bool is_dc, uint codes[JPEG_TABLE_CODES])
{
    const UINT8 *symbol = table->huffval;
    uint code = 0;
    for (int length = 1; length <= 16; length++, code <<= 1)
        for (int i = 0; i < table->bits[length]; i++, symbol++)
            codes[is_dc ? JPEG_FIRST_DC_CODE + *symbol : 16 * (*symbol & 15) + (*symbol >> 4)] =
                code++ << 8 | length;
}

static struct JpegTables *create_tables(int quality)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&codec);
    codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);

    struct JpegTables *tables = g_new0(struct JpegTables, 1);
    for (int table = 0; table < 2; table++) {
        for (int i = 0; i < DCTSIZE2; i++)
            tables->quantizer_reciprocals[table][i] = 1 / (float)codec.quant_tbl_ptrs[table]->quantval[i];
        fill_codes(codec.dc_huff_tbl_ptrs[table], true, tables->codes[table]);
        fill_codes(codec.ac_huff_tbl_ptrs[table], false, tables->codes[table]);
    }
    jpeg_destroy_compress(&codec);
    return tables;
}

const struct JpegTables *jpeg_get_tables(int quality)
{
    static struct JpegTables *by_quality[MAX_QUALITY + 1];
    g_assert(quality >= 1 && quality <= MAX_QUALITY);
    if (g_once_init_enter(&by_quality[quality]))
        g_once_init_leave(&by_quality[quality], create_tables(quality));
    return by_quality[quality];
}

static const uint32_t *get_segment(const struct image *image, int row, int index)
{
    return (const uint32_t *)(image->planes[0] + row * image->strides[0]) +
           (size_t)index * JPEG_SEGMENT_WORDS;
}

static int count_segments(const struct image *image)
{
    int sampling = pixel_layout_get_jpeg_sampling(image->layout);
    g_assert(sampling > 0);
    return jpeg_count_row_segments(image->width, sampling);
}

/* The limit keeps reads within the segment even if a faulty driver wrote a wrong length. */
static uint32_t get_bit_count(const uint32_t *segment)
{
    return MIN(segment[0], 32 * (JPEG_SEGMENT_WORDS - 1));
}

size_t jpeg_get_mcu_row_max_bytes(const struct image *image, int row)
{
    size_t bit_count = 0;
    for (int i = 0; i < count_segments(image); i++) {
        const uint32_t *segment = get_segment(image, row, i);
        bit_count += get_bit_count(segment);
        for (size_t word = 16; word <= get_bit_count(segment) / 32; word += 16)
            __builtin_prefetch(segment + word); /* the GPU's writes are in no cache */
    }
    return 2 * (bit_count / 8 + 1);
}

struct bit_writer {
    uint8_t *end;
    uint64_t bits; /* the low `bit_count` bits are pending */
    unsigned bit_count;
};

/* A zero byte follows each 0xff, which would otherwise start a marker. */
static inline void write_stuffed_byte(struct bit_writer *writer, uint8_t byte)
{
    *writer->end++ = byte;
    if (byte == 0xff)
        *writer->end++ = 0;
}

/* `value` has at most `bit_count` bits, which is at most 32. */
static inline void write_bits(struct bit_writer *writer, uint32_t value, unsigned bit_count)
{
    writer->bits = writer->bits << bit_count | value;
    writer->bit_count += bit_count;
    if (writer->bit_count < 32)
        return;
    writer->bit_count -= 32;
    uint32_t word = (uint32_t)(writer->bits >> writer->bit_count);
    bool has_ff_byte = (~word - 0x01010101U) & word & 0x80808080U;
    if (has_ff_byte) {
        for (int shift = 24; shift >= 0; shift -= 8)
            write_stuffed_byte(writer, (uint8_t)(word >> shift));
    } else {
        word = GUINT32_TO_BE(word);
        writer->end = mempcpy(writer->end, &word, sizeof word);
    }
}

uint8_t *jpeg_write_mcu_row(const struct image *image, int row, uint8_t *destination)
{
    struct bit_writer writer = {0};
    writer.end = destination;
    for (int i = 0; i < count_segments(image); i++) {
        const uint32_t *segment = get_segment(image, row, i), *word = segment + 1;
        uint32_t bit_count = get_bit_count(segment);
        for (; bit_count >= 32; bit_count -= 32)
            write_bits(&writer, *word++, 32);
        if (bit_count)
            write_bits(&writer, *word >> (32 - bit_count), bit_count);
    }

    /* Pad the last byte with ones, and flush. */
    unsigned padding_bits = -writer.bit_count % 8;
    write_bits(&writer, (1U << padding_bits) - 1, padding_bits);
    for (; writer.bit_count > 0; writer.bit_count -= 8)
        write_stuffed_byte(&writer, (uint8_t)(writer.bits >> (writer.bit_count - 8)));
    return writer.end;
}
