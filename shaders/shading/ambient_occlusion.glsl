#ifndef AMBIENT_OCCLUSION_GLSL
#define AMBIENT_OCCLUSION_GLSL
// Joint bilateral upsampling (Kopf et al. 2007) of the result of ambient_occlusion.comp.

#include "shaders/lib/receiver.glsl"
#include "shaders/shading/uniforms.glsl"

// For each block: the bits of its view depth, with the unoccluded fraction in place of the lowest 8. A border
// of one block repeats the edge.
layout(binding = TEXTURE_AMBIENT_OCCLUSION) uniform usampler2D occlusion_records;

// Returns the unoccluded fraction of the ambient light.
float upsample_ambient_occlusion(Receiver receiver)
{
    // On each axis the three weights are a box of two blocks, which gives even and odd blocks equal shares.
    ivec2 center_block = ivec2(uvec2(receiver.pixel) / uint(AO_BLOCK_SIZE));
    vec2 fraction = (vec2(receiver.pixel - center_block * AO_BLOCK_SIZE) + 0.5) / float(AO_BLOCK_SIZE);
    mat3x2 box_weights = mat3x2(1.0 - fraction, vec2(1), fraction);

    // A pixel's distance from the receiver's plane, in half blocks, is origin_form + depth * direction_form.
    // Both are linear in the pixel's coordinates.
    float half_block_meters =
        0.5 * float(AO_BLOCK_SIZE) * (u_camera.pixel_base + u_camera.pixel_slope * receiver.depth);
    vec3 scaled_normal = receiver.normal / half_block_meters;
    vec3 origin_form = scaled_normal * mat3(u_camera.ray_origin[1].xyz, u_camera.ray_origin[2].xyz,
                                            u_camera.ray_origin[0].xyz - receiver.position);
    vec3 direction_form = scaled_normal * mat3(u_camera.ray_direction[1].xyz, u_camera.ray_direction[2].xyz,
                                               u_camera.ray_direction[0].xyz);

    // Evaluate both forms at the three columns and rows, whose terms add.
    const vec3 STEPS = float(AO_BLOCK_SIZE) * vec3(-1, 0, 1);
    vec3 center = vec3(vec2(get_occlusion_pixel(center_block)) + 0.5, 1);
    vec3 column_origins = dot(origin_form, center) + origin_form.x * STEPS,
         row_origins = origin_form.y * STEPS;
    vec3 column_directions = dot(direction_form, center) + direction_form.x * STEPS,
         row_directions = direction_form.y * STEPS;

    vec2 sums = vec2(0);
    ivec2 first_texel = center_block + ivec2(0, u_shading.occlusion_top_margin);
    for (int row = 0; row < 3; row++) {
        vec2 row_sums = vec2(0);
        for (int column = 0; column < 3; column++) {
            uint record = texelFetch(occlusion_records, first_texel + ivec2(column, row), 0).x;

            // Prefer blocks on the receiver's plane. Comparing normals too would leave a thin face with so
            // few samples that it looks dashed.
            float plane_distance =
                column_origins[column] + row_origins[row] +
                uintBitsToFloat(record) * (column_directions[column] + row_directions[row]);
            float weight = box_weights[column].x * (1.0 / (1.0 + plane_distance * plane_distance) + 1e-4);
            row_sums += weight * vec2(int(record & 0xffu), 1);
        }
        sums += box_weights[row].y * row_sums;
    }
    return sums.x / (255.0 * sums.y);
}

#endif
