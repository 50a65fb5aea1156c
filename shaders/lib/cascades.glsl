#ifndef CASCADES_GLSL
#define CASCADES_GLSL
// Read-only access to the fitted shadow cascades.

#include "shaders/lib/pass.glsl"

layout(std140, binding = UNIFORM_CASCADE_SET) uniform CascadeSetBlock { CascadeSet cascade_set; };

// Returns the cascade index of an eye-space position; the fractional part is the blend weight of the next
// cascade.
float select_cascade(vec3 position)
{
    float depth = dot(u_shadow.split_plane, vec4(position, 1));
    vec4 weights = clamp((depth - cascade_set.blend_starts[0]) * cascade_set.blend_scales[0], 0.0, 1.0);
    if (u_shadow.cascade_count > 5u)
        weights += clamp((depth - cascade_set.blend_starts[1]) * cascade_set.blend_scales[1], 0.0, 1.0);
    return weights.x + weights.y + weights.z + weights.w;
}

// Converts light space to shadow-map space: texels in x and y, normalized depth in z.
vec3 transform_to_map(Cascade cascade, vec3 light_position)
{
    return (light_position - cascade.origin) * cascade.scale;
}

// The maximum distance in texels that a filter samples from a receiver: its radius plus the mip footprint.
vec2 get_filter_margin(Cascade cascade) { return 1.5 * cascade.max_filter_radius * cascade.scale.xy + 3.0; }

#endif
