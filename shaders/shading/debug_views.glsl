#ifndef DEBUG_VIEWS_GLSL
#define DEBUG_VIEWS_GLSL
// The debug outputs: cascades, LOD, texel density, shadow maps, normals and objects.

#include "shaders/lib/cascades.glsl"
#include "shaders/shading/lighting.glsl"
#include "shaders/shading/uniforms.glsl"

// The Okabe-Ito colour-blind-safe palette, in linear RGB.
const vec3 PALETTE[8] =
    vec3[](vec3(0.79, 0.35, 0.0), vec3(0.09, 0.46, 0.81), vec3(0.0, 0.34, 0.17), vec3(0.87, 0.78, 0.05),
           vec3(0.0, 0.17, 0.45), vec3(0.67, 0.11, 0.0), vec3(0.6, 0.19, 0.39), vec3(0.8));

layout(binding = TEXTURE_GBUFFER_OBJECT) uniform usampler2D gbuffer_object;

// Black for index 0. Fibonacci hashing gives consecutive indices dissimilar colors.
vec3 compute_object_color(uint object_index)
{
    return object_index == 0u ? vec3(0) : 0.2 + 0.8 * unpackUnorm4x8(object_index * 0x9e3779b9u).yzw;
}

#ifdef LOOKUP_GLSL
// Green at one texel per pixel, red at 1/4 and blue at 4.
vec3 compute_density_color(Receiver receiver, int index)
{
    mat2 footprint = make_shadow_lookup(receiver, index).footprint;
    float octaves = clamp(0.25 * log2(max(abs(determinant(footprint)), 1e-9)), -1.0, 1.0);
    return mix(vec3(0.1, 0.7, 0.15), octaves < 0.0 ? vec3(0.9, 0.03, 0.02) : vec3(0.03, 0.15, 0.9),
               abs(octaves));
}

// Shows the shadow maps in a grid; brightness increases with depth towards the sun.
vec3 compute_map_grid_color(ivec2 pixel)
{
    vec2 size = vec2(u_camera.width, u_camera.image_height), grid = vec2(1);
    float cell_size = 0.0;
    for (float columns = 1.0; columns <= float(u_shadow.cascade_count); columns++) {
        vec2 candidate_grid = vec2(columns, ceil(float(u_shadow.cascade_count) / columns));
        float candidate_size = min(size.x / candidate_grid.x, size.y / candidate_grid.y);
        grid = candidate_size > cell_size ? candidate_grid : grid;
        cell_size = max(cell_size, candidate_size);
    }
    vec2 grid_position =
        (vec2(pixel.x, pixel.y + u_camera.first_row) + 0.5 - 0.5 * size) / cell_size + 0.5 * grid;
    float index = floor(grid_position.y) * grid.x + floor(grid_position.x);
    vec2 uv = (fract(grid_position) - 0.01) / 0.98;
    if (get_max_component(abs(grid_position / grid - 0.5)) >= 0.5 ||
        get_max_component(abs(uv - 0.5)) >= 0.5 || index >= float(u_shadow.cascade_count))
        return vec3(0.01);
    Cascade cascade = cascade_set.cascades[int(index)];
    float depth =
        gather_map_depths(clamp_gather_anchor(uv * float(u_shadow.map_resolution), 1), ivec2(0), int(index))
            .x *
        cascade.moment_scale;
    depth /= 1.0 + depth;
    return mix(PALETTE[int(index)], vec3(1), 0.6) * (0.02 + 1.5 * depth * depth);
}
#endif

vec3 compute_debug_color(Receiver receiver, SurfaceMaterial material, vec3 direction, float sun_visibility,
                         vec3 background)
{
    if (u_shading.output_kind == GPU_OUTPUT_NORMAL)
        return receiver.depth < HUGE ? decode_srgb(0.5 + 0.5 * receiver.normal) : vec3(0);
    if (u_shading.output_kind == GPU_OUTPUT_OBJECT_INDEX)
        return decode_srgb(compute_object_color(texelFetch(gbuffer_object, receiver.pixel, 0).x));
    vec3 tint = u_shading.output_kind == GPU_OUTPUT_LOD ? PALETTE[material.level % 8u] : vec3(0.5);
#ifdef LOOKUP_GLSL
    if (u_shading.output_kind == GPU_OUTPUT_MAPS)
        return compute_map_grid_color(receiver.pixel);
    float cascade = select_cascade(receiver.position);
    if (u_shading.output_kind == GPU_OUTPUT_CASCADES)
        tint = mix(PALETTE[int(cascade)], PALETTE[int(ceil(cascade))], fract(cascade));
    if (u_shading.output_kind == GPU_OUTPUT_DENSITY && needs_shadow(receiver))
        tint = compute_density_color(receiver, int(cascade));
#endif
    float headlight = 0.6 + 0.4 * abs(dot(receiver.normal, direction));
    return receiver.depth < HUGE ? tint * headlight * (0.35 + 0.65 * sun_visibility) : background;
}

#endif
