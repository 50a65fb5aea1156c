#ifndef RECEIVER_BLOCK_GLSL
#define RECEIVER_BLOCK_GLSL
// The receivers that one thread loads in a full-screen reduction: a column of BLOCK_PIXELS pixels.

#include "shaders/lib/cascades.glsl"
#include "shaders/lib/receiver.glsl"

#define BLOCK_PIXELS 8

layout(local_size_x = 32, local_size_y = 4) in;

struct ReceiverBlock {
    vec4 points[BLOCK_PIXELS]; // light space; w is select_cascade's result, or -2 for no receiver
    int first_cascade, last_cascade;
    float max_filter_radius;
};

ReceiverBlock load_receiver_block(bool include_back_facing)
{
    ReceiverBlock block;
    block.max_filter_radius = -1.0;
    vec2 cascade_range = vec2(MAX_CASCADES, -1);
    for (int i = 0; i < BLOCK_PIXELS; i++) {
        ivec2 pixel = ivec2(gl_GlobalInvocationID.x, BLOCK_PIXELS * int(gl_GlobalInvocationID.y) + i);
        Receiver receiver = load_receiver(min(pixel, get_band_size() - 1));
        bool is_included = receiver.max_filter_radius >= 0.0 && (receiver.faces_sun || include_back_facing);
        float cascade = is_included ? select_cascade(receiver.position) : -2.0;
        block.points[i] = vec4(transform_to_light(receiver.position), cascade);
        block.max_filter_radius = max(block.max_filter_radius, receiver.max_filter_radius);
        cascade_range =
            vec2(min(cascade_range.x, cascade >= 0.0 ? cascade : HUGE), max(cascade_range.y, cascade));
    }
    block.first_cascade = int(cascade_range.x);
    block.last_cascade = int(ceil(cascade_range.y));
    return block;
}

bool samples_cascade(vec4 point, int cascade) { return abs(point.w - float(cascade)) < 1.0; }

#endif
