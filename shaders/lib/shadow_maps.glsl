#ifndef SHADOW_MAPS_GLSL
#define SHADOW_MAPS_GLSL
// Access to the shadow maps of either rasterizer. The compute rasterizer's are row-major in a storage buffer,
// whose atomics are twice as fast as an image's. They are valid only in the listed tiles and a one-texel
// border.

#include "shaders/lib/pass.glsl"

int get_map_index(ivec2 texel, int layer)
{
    return (layer * int(u_shadow.map_resolution) + texel.y) * int(u_shadow.map_resolution) + texel.x;
}

#ifdef WRITES_MAPS
layout(std430, binding = STORAGE_SHADOW_MAPS) buffer ShadowMapBlock { uint map_depth_bits[]; };
#else
#if RASTER_FIXED
layout(binding = TEXTURE_SHADOW_MAPS) uniform sampler2DArray shadow_maps;
#else
layout(std430, binding = STORAGE_SHADOW_MAPS) readonly buffer ShadowMapBlock { float map_depths[]; };
#endif

// Returns the four depths around the texel corner `anchor + offset`, in textureGather order. Gathers with the
// same `anchor` share their address arithmetic.
vec4 gather_map_depths(ivec2 anchor, ivec2 offset, int layer)
{
#if RASTER_FIXED
    return textureGather(shadow_maps, vec3(vec2(anchor + offset) / float(u_shadow.map_resolution), layer));
#else
    int bottom_index = get_map_index(anchor, layer) + offset.y * int(u_shadow.map_resolution) + offset.x,
        top_index = bottom_index - int(u_shadow.map_resolution);
    return vec4(map_depths[bottom_index - 1], map_depths[bottom_index], map_depths[top_index],
                map_depths[top_index - 1]);
#endif
}

// Clamps `corner` so that gathers within `radius` texels of it stay inside the map.
ivec2 clamp_gather_anchor(vec2 corner, int radius)
{
    return clamp(ivec2(corner), radius, int(u_shadow.map_resolution) - radius);
}
#endif

#endif
