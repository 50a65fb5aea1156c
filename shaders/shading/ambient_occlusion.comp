// Screen-space ambient occlusion (after McGuire et al. 2011), for one pixel in each block. Adjacent blocks
// take different taps, in a 2 x 2 pattern that the filter in ambient_occlusion.glsl averages.

#include "shaders/lib/receiver.glsl"
#include "shaders/shading/uniforms.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, r32ui) writeonly uniform uimage2D occlusion_image;

layout(binding = TEXTURE_BLOCK_DEPTHS) uniform sampler2D block_depths;

// 1 if the G-buffer is that of CAMERA_FOR_OCCLUSION, with one pixel for each block.
layout(location = 0) uniform uint is_prepass;

const float SKY_DEPTH = 1e9; // finite, and far enough to have no weight in the filter
const uint TAP_COUNT = 16u;

// A tap at least this many pixels away reads the depth of its block. Those stay in the cache, unlike the
// G-buffer.
#define MIN_BLOCK_TAP_PIXELS 8.0

// Returns the eye-space position and the depth of the surface at or near `pixel`.
vec4 load_occluder(ivec2 pixel, bool uses_block)
{
    ivec2 block = min(pixel, get_band_size() - 1 - AO_DEPTH_OFFSET) / AO_BLOCK_SIZE;
    float depth;
    if (uses_block)
        depth = texelFetch(block_depths, block, 0).x;
    else
        depth = load_receiver(pixel).depth;
    vec2 center = vec2(uses_block ? block * AO_BLOCK_SIZE + AO_DEPTH_OFFSET : pixel) + 0.5;
    return vec4(get_ray_origin(center) + (depth < HUGE ? depth : 0.0) * get_ray_direction(center), depth);
}

// Returns the unoccluded fraction of the ambient light. The 4 * TAP_COUNT taps of a pattern form one spiral.
float compute_ambient_occlusion(Receiver receiver, uint pattern_index)
{
    float radius_pixels = AO_RADIUS * float(u_camera.image_height);
    float radius_meters = radius_pixels * (u_camera.pixel_base + u_camera.pixel_slope * receiver.depth);
    radius_pixels /= is_prepass != 0u ? float(AO_BLOCK_SIZE) : 1.0;
    float occlusion = 0.0;
    for (uint i = 0u; i < TAP_COUNT; i++) {
        float radius = (float(4u * i + pattern_index) + 0.5) / float(4u * TAP_COUNT);
        float angle = 2.399963 * float(i + u_shading.sample_index) + 1.570796 * float(pattern_index);
        ivec2 pixel =
            receiver.pixel + ivec2(radius_pixels * radius * sqrt(radius) * vec2(cos(angle), sin(angle)));
        // Mirror taps at the image's edges.
        pixel = abs(get_band_size() - 1 - abs(get_band_size() - 1 - abs(pixel)));
        bool uses_block = is_prepass == 0u && u_camera.width > AO_DEPTH_OFFSET &&
                          radius_pixels * float(i) * sqrt(float(i) / float(TAP_COUNT)) / float(TAP_COUNT) >=
                              MIN_BLOCK_TAP_PIXELS;
        vec4 occluder = load_occluder(min(pixel, get_band_size() - 1), uses_block);
        vec3 offset = occluder.xyz - receiver.position;
        float distance = length(offset) + 1e-3 * radius_meters;
        float cosine = max(dot(offset, receiver.normal) / distance - 0.05, 0.0);
        occlusion += occluder.w < HUGE
                         ? cosine * (1.0 - smoothstep(radius_meters, 3.0 * radius_meters, distance))
                         : 0.0;
    }
    return max(1.0 - 1.7 * occlusion / float(TAP_COUNT), 0.0);
}

// A face one pixel wide, such as the side of a small step, would spread its occlusion over the whole block as
// a dark spot. Returns the normal of the surface on both its sides instead, if they agree.
vec3 get_surrounding_normal(Receiver receiver)
{
    vec3 normal = receiver.normal;
    for (int axis = 0; axis < 2; axis++) {
        ivec2 offset = ivec2(1 - axis, axis);
        vec3 before = load_receiver(max(receiver.pixel - offset, 0)).normal,
             after = load_receiver(min(receiver.pixel + offset, get_band_size() - 1)).normal;
        normal = dot(before, after) > 0.95 && dot(before, receiver.normal) < 0.95 ? before : normal;
    }
    return normal;
}

void main()
{
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy), block = max(texel - 1, 0);
    Receiver receiver =
        load_receiver(min(is_prepass != 0u ? block : get_occlusion_pixel(block), get_band_size() - 1));
    receiver.normal = get_surrounding_normal(receiver);
    uint pattern_index = uint((block.x & 1) + 2 * (block.y & 1));
    float unoccluded = receiver.depth < HUGE ? compute_ambient_occlusion(receiver, pattern_index) : 1.0;
    uint depth_bits = (floatBitsToUint(min(receiver.depth, SKY_DEPTH)) + 0x80u) & ~0xffu;
    imageStore(occlusion_image, texel, uvec4(depth_bits | uint(255.0 * unoccluded + 0.5)));
}
