// Writes the band to host memory, one word for each pixel. Workgroups are wide, because only long contiguous
// writes are fast over PCIe.

#include "shaders/output/source.glsl"

layout(local_size_x = OUTPUT_WORKGROUP_WIDTH) in;

// Rows are padded to whole workgroups.
layout(std430, binding = STORAGE_OUTPUT) writeonly buffer OutputBlock { uint output_words[]; };

void main()
{
    ivec2 pixel = min(ivec2(gl_GlobalInvocationID.xy), get_band_size() - 1);
    uint index = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    output_words[index] =
        FLOAT_OUTPUT != 0 ? load_output_bits(pixel) : packUnorm4x8(vec4(load_output_color(pixel), 1));
}
