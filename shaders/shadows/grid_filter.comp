// Filters the moment maps for the receivers that grid_test.comp queued, and clamps the result to their
// bounds.

#include "shaders/shadows/cascade_blend.glsl"
#include "shaders/shadows/contact_hardening.glsl"
#include "shaders/shadows/grid.glsl"

layout(local_size_x = 64) in;

layout(binding = 0, SHADOW_MASK_FORMAT) uniform image2D shadow_mask_image;

float filter_shadow_map(ShadowLookup lookup) { return filter_contact_hardening(lookup); }

void main()
{
    uint index = gl_GlobalInvocationID.x, queue_length = grid.filter_queue_length;
    if (index >= queue_length)
        return;
    do {
        uvec2 entry = grid_queues[index];
        ivec2 pixel = unpack_pixel(entry.x);
        vec2 bounds = unpackUnorm2x16(entry.y);
        float filtered = filter_cascades(load_receiver(pixel));
        vec4 mask = vec4(clamp(filtered, bounds.x, bounds.y));
#if DUAL_SHADOW_MASK
        // The value's bounds are quantized like those in the queue, so that it equals a capture of its own.
        vec2 value_bounds = imageLoad(shadow_mask_image, pixel).yz;
        if (value_bounds.x != value_bounds.y)
            value_bounds = unpackUnorm2x16(packUnorm2x16(value_bounds));
        mask.y = clamp(filtered, value_bounds.x, value_bounds.y);
#endif
        imageStore(shadow_mask_image, pixel, mask);
        index += gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    } while (index < queue_length);
}
