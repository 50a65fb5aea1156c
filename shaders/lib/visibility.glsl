#ifndef VISIBILITY_GLSL
#define VISIBILITY_GLSL
// Reads the visibility buffer of either rasterizer: a depth (0 for background) and a triangle id.

#include "shaders/lib/pass.glsl"

#if RASTER_FIXED
layout(binding = TEXTURE_VISIBILITY_DEPTH) uniform sampler2D visibility_depths;
layout(binding = TEXTURE_VISIBILITY_ID) uniform usampler2D visibility_ids;

float load_visibility_depth(ivec2 pixel) { return texelFetch(visibility_depths, pixel, 0).x; }

uint load_visibility_id(ivec2 pixel) { return texelFetch(visibility_ids, pixel, 0).x; }

void clear_visibility(ivec2 pixel) {}
#else
layout(std430, binding = STORAGE_VISIBILITY) buffer VisibilityBlock { uvec2 visibility[]; };

float load_visibility_depth(ivec2 pixel)
{
    return uintBitsToFloat(visibility[pixel.y * u_camera.width + pixel.x].y);
}

uint load_visibility_id(ivec2 pixel)
{
    uvec2 id_and_depth = visibility[pixel.y * u_camera.width + pixel.x];
    return id_and_depth.y == 0u ? NO_INDEX : id_and_depth.x;
}

// Replaces a clear pass in the next frame. Call it last, because a store stalls all later loads.
void clear_visibility(ivec2 pixel) { visibility[pixel.y * u_camera.width + pixel.x] = uvec2(0); }
#endif

#endif
