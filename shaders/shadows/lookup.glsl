#ifndef LOOKUP_GLSL
#define LOOKUP_GLSL
// Shared by the shadow-map techniques: a receiver's position in a cascade, and receiver-plane depth bias.

#include "shaders/lib/cascades.glsl"
#include "shaders/lib/shadow_maps.glsl"
#include "shaders/lib/receiver.glsl"

struct ShadowLookup {
    Cascade cascade;
    int layer;
    vec3 position;          // texels in x and y, normalized depth in z
    vec2 slope;             // receiver-plane depth gradient, per texel
    mat2 footprint;         // screen-space derivatives of position.xy, in texels
    float position_epsilon; // in metres
    float steepness;        // magnitude of the gradient, in metres per metre
    float biased_depth;     // position.z plus the bias for rounding and vertex snapping
    vec2 corner_slope;      // CORNER_SLOPE in depth per texel
    float pixel_size;       // in metres, perpendicular to the view direction
    float max_filter_radius;
};

// Surfaces that rise from a receiver towards the sun with at most this slope, as in a concave corner, do not
// occlude it.
const float CORNER_SLOPE = 2.0;

// Returns the depths above which a caster occludes the receiver, at four texel offsets (`x`, `y`).
vec4 get_occlusion_thresholds(ShadowLookup lookup, vec4 x, vec4 y)
{
    return lookup.biased_depth + max(lookup.slope.x * x + lookup.slope.y * y, 0.0) +
           max(abs(x) * lookup.corner_slope.x, abs(y) * lookup.corner_slope.y);
}

// Returns the light-space offsets to the adjacent pixels in x and y, on the receiver's plane.
mat2x3 compute_position_derivatives(Receiver receiver)
{
    vec3 direction = get_ray_direction(vec2(receiver.pixel) + 0.5);
    vec3 projection_axis = direction / min(dot(direction, receiver.normal), -1e-3);
    mat2x3 derivatives;
    for (int i = 0; i < 2; i++) {
        vec3 pixel_offset =
            u_camera.ray_origin[i + 1].xyz + receiver.depth * u_camera.ray_direction[i + 1].xyz;
        derivatives[i] =
            transform_to_light(pixel_offset - projection_axis * dot(pixel_offset, receiver.normal));
    }
    return derivatives;
}

ShadowLookup make_shadow_lookup(Receiver receiver, int cascade_index)
{
    ShadowLookup lookup;
    lookup.cascade = cascade_set.cascades[cascade_index];
    lookup.layer = cascade_index;
    vec3 scale = lookup.cascade.scale, normal = transform_to_light(receiver.normal);
    lookup.position = transform_to_map(lookup.cascade, transform_to_light(receiver.position));
    vec2 slope = -normal.xy / max(normal.z, 1e-4);
    lookup.slope = slope * scale.z / scale.xy;
    lookup.steepness = length(slope);
    lookup.position_epsilon = get_position_epsilon(receiver.position);
    float depth_error =
        lookup.position_epsilon * (1.0 + lookup.steepness) * scale.z + dot(abs(lookup.slope), vec2(0.01));
    lookup.biased_depth = lookup.position.z + u_shadow.bias_scale * depth_error;
    lookup.corner_slope = u_shadow.bias_scale * CORNER_SLOPE * scale.z / scale.xy;
    mat2x3 derivatives = compute_position_derivatives(receiver);
    lookup.footprint = mat2(derivatives[0].xy * scale.xy, derivatives[1].xy * scale.xy);
    lookup.pixel_size = u_camera.pixel_base + u_camera.pixel_slope * receiver.depth;
    lookup.max_filter_radius = receiver.max_filter_radius;
    return lookup;
}

// A receiver can be outside the map only when the cascades are frozen.
bool is_in_map(ShadowLookup lookup)
{
    return lookup.cascade.max_filter_radius >= 0.0 && lookup.position.z > 0.0 &&
           get_max_component(abs(lookup.position.xy / float(u_shadow.map_resolution) - 0.5)) < 0.5;
}

#endif
