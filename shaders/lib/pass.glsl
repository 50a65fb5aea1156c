#ifndef PASS_GLSL
#define PASS_GLSL
// The uniforms of a render pass, and conversions between its coordinate spaces.

#include "common/gpu/pass_layout.h"

// The shading stage's block is in shading/uniforms.glsl.
layout(std140, binding = UNIFORM_CAMERA) uniform CameraBlock { CameraUniforms u_camera; };
layout(std140, binding = UNIFORM_GEOMETRY) uniform GeometryBlock { GeometryUniforms u_geometry; };
layout(std140, binding = UNIFORM_SHADOW) uniform ShadowBlock { ShadowUniforms u_shadow; };

#define INFINITY uintBitsToFloat(0x7f800000u)
#define HUGE 1e30

bool has_camera_flag(uint flag) { return (u_camera.flags & flag) != 0u; }
bool has_shadow_flag(uint flag) { return (u_shadow.flags & flag) != 0u; }

ivec2 get_band_size() { return ivec2(u_camera.width, u_camera.height); }

float get_max_component(vec2 v) { return max(v.x, v.y); }
float get_max_component(vec3 v) { return max(max(v.x, v.y), v.z); }
float get_max_component(vec4 v) { return max(get_max_component(v.xy), get_max_component(v.zw)); }
float get_min_component(vec3 v) { return -get_max_component(-v); }
float get_min_component(vec4 v) { return -get_max_component(-v); }

vec3 get_ray_origin(vec2 pixel)
{
    return u_camera.ray_origin[0].xyz + pixel.x * u_camera.ray_origin[1].xyz +
           pixel.y * u_camera.ray_origin[2].xyz;
}

vec3 get_ray_direction(vec2 pixel)
{
    return u_camera.ray_direction[0].xyz + pixel.x * u_camera.ray_direction[1].xyz +
           pixel.y * u_camera.ray_direction[2].xyz;
}

// Returns a bound on the rounding error of an eye-space position, in metres. In a scene of many tiles it is
// much smaller near the eye than u_camera.position_epsilon.
float get_position_epsilon(vec3 position)
{
    const float SLOPE = 2.0 * FLOAT_RELATIVE_ERROR * float(TILE_SIZE_SLOPE + 1);
    return min(u_camera.position_epsilon, u_camera.near_epsilon + SLOPE * length(position));
}

vec3 get_sun_direction() { return u_shadow.light_from_eye[2].xyz; }

// Rotates a point or direction from eye space to light space.
vec3 transform_to_light(vec3 v)
{
    return vec3(dot(u_shadow.light_from_eye[0].xyz, v), dot(u_shadow.light_from_eye[1].xyz, v),
                dot(get_sun_direction(), v));
}

#endif
