// Zeroes ranges of buffers. The driver's clear uses the graphics pipeline, which is slow on data-centre
// GPUs.

#include "common/gpu/pass_layout.h"

layout(local_size_x = CLEAR_WORKGROUP_SIZE) in;

layout(std430, binding = STORAGE_FIRST_CLEAR) writeonly buffer FirstBlock { uvec4 first_rows[]; };
layout(std430, binding = STORAGE_FIRST_CLEAR + 1) writeonly buffer SecondBlock { uvec4 second_rows[]; };
layout(std430, binding = STORAGE_FIRST_CLEAR + 2) writeonly buffer ThirdBlock { uvec4 third_rows[]; };
layout(location = 0) uniform uint first_start;
layout(location = 1) uniform uint first_count;
layout(location = 2) uniform uint second_start;
layout(location = 3) uniform uint second_count;
layout(location = 4) uniform uint third_start;
layout(location = 5) uniform uint third_count;

void main()
{
    uint index = gl_GlobalInvocationID.x;
    if (index < first_count)
        first_rows[first_start + index] = uvec4(0);
    if (index < second_count)
        second_rows[second_start + index] = uvec4(0);
    if (index < third_count)
        third_rows[third_start + index] = uvec4(0);
}
