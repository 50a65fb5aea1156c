#ifndef RECEIVER_GLSL
#define RECEIVER_GLSL
// The shadow receiver at a pixel, decoded from the G-buffer that geometry/gbuffer.comp writes.

#include "shaders/lib/encoding.glsl"
#include "shaders/lib/pass.glsl"

layout(binding = TEXTURE_GBUFFER_GEOMETRY) uniform usampler2D gbuffer_geometry;

struct Receiver {
    ivec2 pixel;
    float depth;    // infinite for the sky
    vec3 position;  // in eye space
    vec3 normal;    // geometric normal, facing the camera
    bool faces_sun; // false while the sun is below the horizon
    // Upper bound on the penumbra radius, in metres; negative if no caster can shadow the receiver.
    float max_filter_radius;
};

// Returns the distance at which the cone to the sun leaves the casters' bounding box; negative if it misses.
float intersect_caster_bounds(vec3 position)
{
    vec3 entries = (position - u_shadow.entry_plane.xyz) * u_shadow.entry_scale.xyz,
         exit_offsets = position - u_shadow.exit_plane.xyz;
    float entry = get_max_component(
        max(entries, exit_offsets * u_shadow.exit_scale.xyz + u_shadow.exit_lower_bias.xyz));
    float exit = get_min_component(exit_offsets * u_shadow.exit_scale.xyz + u_shadow.exit_upper_bias.xyz);
    return entry <= exit ? exit : -1.0;
}

bool needs_shadow(Receiver receiver) { return receiver.faces_sun && receiver.max_filter_radius >= 0.0; }

// Returns the receiver's position, raised above its plane by `scale` times a bound on the rounding error. It
// moves along the pixel's ray, unless that grazes the plane, because the same error can put a receiver just
// behind a wall.
vec3 get_biased_position(Receiver receiver, float scale)
{
    const float MIN_DESCENT = 0.125;
    vec3 direction = get_ray_direction(vec2(receiver.pixel) + 0.5);
    float descent = -dot(direction, receiver.normal), ray_length = 1.0 / max(descent, MIN_DESCENT);
    return receiver.position + scale * u_shadow.bias_scale * get_position_epsilon(receiver.position) *
                                   ((1.0 - ray_length * descent) * receiver.normal - ray_length * direction);
}

Receiver load_receiver(ivec2 pixel)
{
    uvec2 words = texelFetch(gbuffer_geometry, pixel, 0).xy;
    Receiver receiver;
    receiver.pixel = pixel;
    receiver.depth = uintBitsToFloat(words.x);
    bool is_surface = receiver.depth < HUGE;
    vec2 center = vec2(pixel) + 0.5;
    receiver.position =
        get_ray_origin(center) + (is_surface ? receiver.depth : 0.0) * get_ray_direction(center);
    receiver.normal = unpack_direction(words.y);
    receiver.faces_sun =
        is_surface && dot(receiver.normal, get_sun_direction()) > 1e-6 && has_shadow_flag(SHADOW_FLAG_SUN_UP);
    float exit_distance = intersect_caster_bounds(receiver.position);
    receiver.max_filter_radius =
        is_surface && exit_distance >= 0.0 ? exit_distance * u_shadow.sun_tangent : -1.0;
    return receiver;
}

#endif
