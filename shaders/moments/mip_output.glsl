#ifndef MIP_OUTPUT_GLSL
#define MIP_OUTPUT_GLSL
// Output of the moment passes. Each thread writes 2 x 2 texels of an even mip level and their parent texel.

#include "shaders/lib/moments.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba32f) writeonly uniform image2DArray even_image;
layout(binding = 1, rgba32f) writeonly uniform image2DArray odd_image;
layout(binding = 2, rg16) writeonly uniform image2DArray depth_bounds_image;

ivec3 get_child_texel(ivec3 texel, int i) { return ivec3(2 * texel.xy + ivec2(i & 1, i >> 1), texel.z); }

void store_moments(ivec3 texel, vec4 children[4])
{
    for (int i = 0; i < 4; i++)
        imageStore(even_image, get_child_texel(texel, i), children[i]);
    imageStore(odd_image, texel, 0.25 * (children[0] + children[1] + children[2] + children[3]));
}

void store_depth_bounds(int level, ivec3 texel, vec2 depth_bounds)
{
    imageStore(depth_bounds_image, texel + ivec3(0, get_depth_bounds_row(level), 0),
               vec4(depth_bounds, 0, 0));
}

#endif
