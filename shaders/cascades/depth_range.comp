// Reduces the visible receivers to their minimum and maximum view depth (sample distribution shadow maps). It
// samples one pixel in four, because the first and last cascades also cover depths outside the range.

#include "shaders/lib/sort_key.glsl"
#include "shaders/lib/receiver.glsl"
#include "shaders/lib/counters.glsl"
#include "shaders/lib/subgroup.glsl"

layout(local_size_x = 16, local_size_y = 8) in;

shared uint min_depth_key, max_depth_key;

void main()
{
    if (gl_LocalInvocationIndex == 0u)
        min_depth_key = max_depth_key = 0u;
    barrier();

    // Reduce a column of pixels to (-min, max), then merge it into shared memory.
    vec2 depth_range = vec2(-HUGE);
    for (int row = 0; row < 8; row++) {
        ivec2 pixel = 2 * ivec2(gl_GlobalInvocationID.x, 8 * int(gl_GlobalInvocationID.y) + row);
        Receiver receiver = load_receiver(min(pixel, get_band_size() - 1));
        if (receiver.max_filter_radius >= 0.0)
            depth_range = max(depth_range, vec2(-receiver.depth, receiver.depth));
    }
    if (depth_range.y > -HUGE) {
        ATOMIC_MAX_UNIFORM(min_depth_key, encode_sort_key(depth_range.x));
        ATOMIC_MAX_UNIFORM(max_depth_key, encode_sort_key(depth_range.y));
    }
    barrier();

    // Merge into the global range.
    if (gl_LocalInvocationIndex == 0u && max_depth_key != 0u) {
        atomicMax(counters.min_depth_key, min_depth_key);
        atomicMax(counters.max_depth_key, max_depth_key);
    }
}
