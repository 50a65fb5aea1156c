// Builds two more mip levels of the moments and of the depth-bounds pyramid.

#include "shaders/moments/mip_output.glsl"

layout(location = 0) uniform uint even_level_index;
int even_level = int(even_level_index);

layout(binding = TEXTURE_MOMENTS) uniform sampler2DArray moment_maps;
layout(binding = TEXTURE_DEPTH_BOUNDS) uniform sampler2DArray depth_bounds_maps;

void main()
{
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    float level_size = float(u_shadow.map_resolution >> (even_level + 1));
    if (!has_moments(cascade_set.cascades[texel.z]) || 2.0 * get_max_component(vec2(texel)) >= level_size)
        return;

    // One bilinear tap averages 2 x 2 moments. Depth bounds need four fetches.
    vec4 child_moments[4];
    vec2 child_bounds[4];
    for (int i = 0; i < 4; i++) {
        ivec3 child = get_child_texel(texel, i);
        child_moments[i] = textureLod(moment_maps, vec3((vec2(child.xy) + 0.5) / level_size, texel.z),
                                      float(even_level - 1));
        child_bounds[i] = vec2(0);
        for (int k = 0; k < 4; k++) {
            ivec3 source_texel =
                get_child_texel(child, k) + ivec3(0, get_depth_bounds_row(even_level - 2), 0);
            child_bounds[i] = max(child_bounds[i], texelFetch(depth_bounds_maps, source_texel, 0).xy);
        }
    }
    store_moments(texel, child_moments);
    for (int i = 0; i < 4; i++)
        store_depth_bounds(even_level - 1, get_child_texel(texel, i), child_bounds[i]);
    store_depth_bounds(even_level, texel,
                       max(max(child_bounds[0], child_bounds[1]), max(child_bounds[2], child_bounds[3])));
}
