#ifndef SHADING_UNIFORMS_GLSL
#define SHADING_UNIFORMS_GLSL
// The uniforms of the shading stage.

#include "shaders/lib/pass.glsl"

layout(std140, binding = UNIFORM_SHADING) uniform ShadingBlock { ShadingUniforms u_shading; };

bool has_shading_flag(uint flag) { return (u_shading.flags & flag) != 0u; }

// Returns the pixel of a block at which ambient occlusion is computed.
ivec2 get_occlusion_pixel(ivec2 block)
{
    return block * AO_BLOCK_SIZE + ivec2(u_shading.occlusion_x, u_shading.occlusion_y);
}

#endif
