/* The input and output of the JPEG kernel (shaders/output/jpeg.comp). Shared by C and GLSL.
 *
 * Each row of minimum coded units (MCUs) is one restart interval, and is cut into segments that are coded in
 * parallel. A segment is JPEG_SEGMENT_WORDS 32-bit words: its length in bits, then its entropy-coded data,
 * most significant bit first, without byte stuffing or padding. The encoder concatenates them. */
#ifndef GPU_JPEG_LAYOUT_H
#define GPU_JPEG_LAYOUT_H

#include "common/gpu/glsl_types.h"

/* The 8 x 8 blocks that a workgroup transforms. Its first MCU only supplies the DC predictions. */
#define JPEG_WORKGROUP_BLOCKS 96
/* `sampling` is the chroma subsampling factor: 2 for 4:2:0, and 1 for 4:4:4. */
#define JPEG_MCU_SIDE(sampling) (8 * (sampling))
#define JPEG_MCU_BLOCKS(sampling) ((sampling) * (sampling) + 2)
#define JPEG_SEGMENT_MCUS(sampling) (JPEG_WORKGROUP_BLOCKS / JPEG_MCU_BLOCKS(sampling) - 1)

/* By Parseval's theorem, the coefficients of 8-bit samples have an RMS of at most 128. With the standard
 * Huffman tables they then average at most 19 bits, so 40 words hold any block. The size is a multiple of 256
 * bytes. */
#define JPEG_SEGMENT_WORDS (40 * JPEG_WORKGROUP_BLOCKS)

/* A Huffman table has the AC codes at 16 * magnitude category + zero run, then the DC codes by category. */
#define JPEG_FIRST_DC_CODE 176
#define JPEG_TABLE_CODES 192

#ifdef __STDC__
/* In both arrays, luma precedes chroma. The kernel declares the same bytes as arrays of vectors. */
struct JpegTables {
    float quantizer_reciprocals[2][64]; /* row-major */
    uint codes[2][JPEG_TABLE_CODES];    /* code << 8 | length in bits */
};

/* The number of segments in each row of MCUs. */
static inline int jpeg_count_row_segments(int width, int sampling)
{
    int segment_width = JPEG_SEGMENT_MCUS(sampling) * JPEG_MCU_SIDE(sampling);
    return (width + segment_width - 1) / segment_width;
}
#endif

#endif
