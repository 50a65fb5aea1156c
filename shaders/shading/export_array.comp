// Writes one output of the current band to host memory as a tightly packed array. Consecutive threads write
// consecutive words, because only contiguous writes are fast over PCIe.

#include "shaders/lib/receiver.glsl"

layout(local_size_x = 256) in;

layout(location = 0) uniform uint output_kind; // GPU_OUTPUT_*
layout(location = 1) uniform uint first_word;  // of the band
layout(location = 2) uniform uint word_count;
layout(location = 3) uniform uint first_column; // of the G-buffer's outputs
layout(location = 4) uniform uint end_column;   // exclusive

layout(binding = 0, rgba32f) readonly uniform image2D accumulator;
layout(binding = TEXTURE_SHADED_IMAGE) uniform sampler2D shaded_image;
layout(binding = TEXTURE_GBUFFER_OBJECT) uniform usampler2D gbuffer_object;
layout(std430, binding = STORAGE_SCRATCH_A) writeonly buffer ArrayBlock { uint array_words[]; };

const uint QUIET_NAN = 0x7fc00000u;

// The last word of a color array can extend past the band, so the row is clamped.
ivec2 get_pixel(uint pixel_index)
{
    return ivec2(pixel_index % u_camera.width, min(pixel_index / u_camera.width, u_camera.height - 1u));
}

uint load_rgb_bytes(uint pixel_index)
{
    return packUnorm4x8(vec4(texelFetch(shaded_image, get_pixel(pixel_index), 0).rgb, 0));
}

// A word holds the last 3, 2 or 1 bytes of one pixel, and then the first bytes of the next.
uint load_color_word(uint word_index)
{
    uint pixel_index = 4u * word_index / 3u, skipped_bits = 8u * (word_index % 3u);
    return load_rgb_bytes(pixel_index) >> skipped_bits | load_rgb_bytes(pixel_index + 1u)
                                                             << (24u - skipped_bits);
}

uint load_gbuffer_word(ivec2 pixel, uint word_index)
{
    if (output_kind == GPU_OUTPUT_OBJECT_INDEX)
        return texelFetch(gbuffer_object, pixel, 0).x;
    Receiver receiver = load_receiver(pixel);
    if (output_kind == GPU_OUTPUT_DEPTH)
        return floatBitsToUint(receiver.depth);
    return receiver.depth < HUGE ? floatBitsToUint(receiver.normal[word_index % 3u]) : QUIET_NAN;
}

void main()
{
    for (uint i = gl_GlobalInvocationID.x; i < word_count; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        ivec2 pixel = get_pixel(output_kind == GPU_OUTPUT_NORMAL ? i / 3u : i);
        if (output_kind == GPU_OUTPUT_COLOR)
            array_words[first_word + i] = load_color_word(i);
        else if (output_kind == GPU_OUTPUT_SHADOW)
            array_words[first_word + i] = floatBitsToUint(imageLoad(accumulator, pixel).a);
        else if (pixel.x >= first_column && pixel.x < end_column)
            array_words[first_word + i] = load_gbuffer_word(pixel, i);
    }
}
