// Baseline JPEG (ITU-T T.81): color conversion, DCT, quantization and Huffman coding of the band. A workgroup
// writes one segment of common/gpu/jpeg_layout.h to host memory, and each thread codes one block.

#include "common/gpu/jpeg_layout.h"
#include "shaders/output/dct.glsl"
#include "shaders/output/source.glsl"

layout(local_size_x = JPEG_WORKGROUP_BLOCKS) in;

// struct JpegTables
layout(std140, binding = UNIFORM_JPEG_TABLES) uniform JpegTableBlock
{
    vec4 quantizer_reciprocals[2 * 64 / 4];
    uvec4 code_vectors[2 * JPEG_TABLE_CODES / 4];
};
layout(std430, binding = STORAGE_OUTPUT) writeonly buffer OutputBlock { uint output_words[]; };

const int SAMPLING = CHROMA_420 != 0 ? 2 : 1;
const int MCU_SIDE = JPEG_MCU_SIDE(SAMPLING), MCU_BLOCKS = JPEG_MCU_BLOCKS(SAMPLING);
const int LUMA_BLOCKS = MCU_BLOCKS - 2, WORKGROUP_MCUS = JPEG_WORKGROUP_BLOCKS / MCU_BLOCKS;
const int END_OF_BLOCK = 0, SIXTEEN_ZEROS = 15; // code indices

const int ZIGZAG[64] =
    int[](0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13,
          6, 7, 14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52, 45,
          38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63);

// Shared memory limits how many workgroups run at once, so it stays under 16 KiB. A longer segment than
// `window` is coded in several parts. `scratch` holds each block's coefficients as 16-bit pairs in zigzag
// order; before that, with CHROMA_420, the two chroma blocks of an MCU hold its 64 pairs of Cb and Cr.
const int BLOCK_STRIDE = 33; // odd, to avoid bank conflicts
const int WINDOW_WORDS = 384;
shared uint scratch[JPEG_WORKGROUP_BLOCKS * BLOCK_STRIDE];
shared uint window[WINDOW_WORDS];
shared uint codes[2 * JPEG_TABLE_CODES];
shared uint block_bit_counts[JPEG_WORKGROUP_BLOCKS];

const vec3 Y_WEIGHTS = 255.0 * vec3(0.299, 0.587, 0.114),
           CB_WEIGHTS = 255.0 * vec3(-0.168736, -0.331264, 0.5),
           CR_WEIGHTS = 255.0 * vec3(0.5, -0.418688, -0.081312);

// Fills `block` with the level-shifted samples of a component at full resolution. With CHROMA_420, also
// stores its 4 x 4 chroma pairs from `first_pair`. Clamping repeats the image's edge, which avoids ringing.
void load_block(ivec2 origin, int component, int first_pair)
{
    vec3 weights = component == 0 ? Y_WEIGHTS : component == 1 ? CB_WEIGHTS : CR_WEIGHTS;
    for (int i = 0; i < 16; i++) {
        vec3 color_sum = vec3(0);
        for (int k = 0; k < 4; k++) {
            ivec2 offset = 2 * ivec2(i % 4, i / 4) + ivec2(k % 2, k / 2);
            vec3 color = load_output_color(clamp(origin + offset, ivec2(0), get_band_size() - 1));
            block[8 * offset.y + offset.x] = roundEven(dot(color, weights)) - (component == 0 ? 128.0 : 0.0);
            color_sum += color;
        }
        if (CHROMA_420 != 0)
            scratch[first_pair + i / 4 * 8 + i % 4] =
                packSnorm2x16(color_sum * mat2x3(CB_WEIGHTS, CR_WEIGHTS) / (4.0 * 128.0));
    }
}

void load_subsampled_block(int component, int first_pair)
{
    for (int i = 0; i < 64; i++)
        block[i] = float(bitfieldExtract(int(scratch[first_pair + i]), 16 * (component - 1), 16)) *
                   (128.0 / 32767.0);
}

// Stores the quantized coefficients. Returns a bit for each non-zero one, in zigzag order.
uvec2 quantize_block(int block_index, int table)
{
    uvec2 nonzero_mask = uvec2(0);
    for (int i = 0; i < 64; i += 2) {
        ivec2 pair;
        for (int k = 0; k < 2; k++) {
            int index = ZIGZAG[i + k];
            pair[k] = int(
                roundEven(get_coefficient(index) * quantizer_reciprocals[16 * table + index / 4][index % 4]));
            nonzero_mask[i / 32] |= pair[k] != 0 ? 1u << (i + k) % 32 : 0u;
        }
        scratch[block_index * BLOCK_STRIDE + i / 2] = uint(pair.x & 0xffff | pair.y << 16);
    }
    return nonzero_mask;
}

int load_coefficient(int block_index, int zigzag_index)
{
    return bitfieldExtract(int(scratch[block_index * BLOCK_STRIDE + (zigzag_index >> 1)]),
                           16 * (zigzag_index & 1), 16);
}

// Appends a Huffman code, and the low `category` bits that identify `value` in its category (F.1.2.1).
void write_symbol(bool is_counting, inout uint bit_offset, int code_index, int value, int category)
{
    uint code = codes[code_index], bit_count = (code & 0xffu) + uint(category);
    if (!is_counting) {
        uint value_bits = uint(value + (value >> 31)) & ((1u << category) - 1u);
        uint left_aligned = (code >> 8 << category | value_bits) << (32u - bit_count);
        uint index = uint(int(bit_offset) >> 5), shift = bit_offset & 31u;
        if (index < uint(WINDOW_WORDS))
            atomicOr(window[index], left_aligned >> shift);
        if (shift + bit_count > 32u && index + 1u < uint(WINDOW_WORDS))
            atomicOr(window[index + 1u], left_aligned << (32u - shift));
    }
    bit_offset += bit_count;
}

// Codes a block from `bit_offset` in `window`, which wraps if it is negative, and returns the offset after
// it. With `is_counting`, nothing is written.
uint encode_block(bool is_counting, uint bit_offset, int block_index, int table, int dc_difference,
                  uvec2 nonzero_mask)
{
    int first_code = table * JPEG_TABLE_CODES, category = findMSB(abs(dc_difference)) + 1;
    write_symbol(is_counting, bit_offset, first_code + JPEG_FIRST_DC_CODE + category, dc_difference,
                 category);

    int previous_index = 0;
    for (nonzero_mask.x &= ~1u; nonzero_mask != uvec2(0);) {
        int index = nonzero_mask.x != 0u ? findLSB(nonzero_mask.x) : 32 + findLSB(nonzero_mask.y);
        nonzero_mask &= nonzero_mask - (nonzero_mask.x != 0u ? uvec2(1, 0) : uvec2(0, 1));
        int zero_count = index - previous_index - 1, value = load_coefficient(block_index, index);
        for (; zero_count > 15; zero_count -= 16)
            write_symbol(is_counting, bit_offset, first_code + SIXTEEN_ZEROS, 0, 0);
        category = findMSB(abs(value)) + 1;
        write_symbol(is_counting, bit_offset, first_code + 16 * category + zero_count, value, category);
        previous_index = index;
    }
    if (previous_index < 63)
        write_symbol(is_counting, bit_offset, first_code + END_OF_BLOCK, 0, 0);
    return bit_offset;
}

void main()
{
    // MCU 0 of the strip is the last of the previous segment.
    int thread_index = int(gl_LocalInvocationIndex);
    int first_mcu = int(gl_WorkGroupID.x) * JPEG_SEGMENT_MCUS(SAMPLING) - 1;
    int mcu_count = min((get_band_size().x + MCU_SIDE - 1) / MCU_SIDE - first_mcu, WORKGROUP_MCUS);
    for (int i = 0; i < 4; i++)
        codes[4 * thread_index + i] = code_vectors[thread_index][i];

    // Threads are ordered by component, so that luma and chroma do not diverge. Blocks are in scan order.
    int chroma_index = thread_index - WORKGROUP_MCUS * LUMA_BLOCKS;
    bool is_luma = chroma_index < 0;
    int component = is_luma ? 0 : 1 + chroma_index % 2, table = is_luma ? 0 : 1;
    int mcu = is_luma ? thread_index / LUMA_BLOCKS : chroma_index / 2;
    int index_in_mcu = is_luma ? thread_index % LUMA_BLOCKS : LUMA_BLOCKS + component - 1;
    int block_index = mcu * MCU_BLOCKS + index_in_mcu;
    ivec2 quadrant = is_luma ? ivec2(index_in_mcu % 2, index_in_mcu / 2) : ivec2(0);
    int first_pair = (mcu * MCU_BLOCKS + LUMA_BLOCKS) * BLOCK_STRIDE;
    bool is_subsampled = CHROMA_420 != 0 && !is_luma;
    if (!is_subsampled)
        load_block(ivec2(first_mcu + mcu, gl_WorkGroupID.y) * MCU_SIDE + 8 * quadrant, component,
                   first_pair + 32 * quadrant.y + 4 * quadrant.x);
    barrier();
    if (is_subsampled)
        load_subsampled_block(component, first_pair);
    barrier();

    transform_block();
    uvec2 nonzero_mask = quantize_block(block_index, table);
    barrier();

    // Predict the DC coefficient from the component's previous block, or from 0 at the start of a row.
    bool is_coded = mcu > 0 && mcu < mcu_count;
    int dc_difference = 0;
    uint bit_count = 0u;
    if (is_coded) {
        int previous_block = block_index - (!is_luma ? MCU_BLOCKS : index_in_mcu > 0 ? 1 : 3);
        bool starts_row = first_mcu < 0 && previous_block < MCU_BLOCKS;
        dc_difference =
            load_coefficient(block_index, 0) - (starts_row ? 0 : load_coefficient(previous_block, 0));
        bit_count = encode_block(true, 0u, block_index, table, dc_difference, nonzero_mask);
    }
    block_bit_counts[block_index] = bit_count;
    barrier();

    // A prefix sum places the blocks after the segment's length word.
    uint bit_offset = 32u, segment_bits = 0u;
    for (int i = 0; i < JPEG_WORKGROUP_BLOCKS; i++) {
        segment_bits += block_bit_counts[i];
        bit_offset += i < block_index ? block_bit_counts[i] : 0u;
    }
    int word_count = 1 + int(segment_bits + 31u) / 32;
    int first_word = int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * JPEG_SEGMENT_WORDS;
    for (int start = 0; start < word_count; start += WINDOW_WORDS) {
        for (int i = thread_index; i < WINDOW_WORDS; i += JPEG_WORKGROUP_BLOCKS)
            window[i] = start + i == 0 ? segment_bits : 0u;
        barrier();
        int window_offset = int(bit_offset) - 32 * start;
        if (is_coded && window_offset + int(bit_count) > 0 && window_offset < 32 * WINDOW_WORDS)
            encode_block(false, uint(window_offset), block_index, table, dc_difference, nonzero_mask);
        barrier();
        for (int i = thread_index; i < min(word_count - start, WINDOW_WORDS); i += JPEG_WORKGROUP_BLOCKS)
            output_words[first_word + start + i] = window[i];
    }
}
