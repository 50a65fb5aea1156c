// Reduces each cascade's visible receivers to a light-space bounding box. Surfaces that face away from the
// sun are included; otherwise a sub-pixel lit ledge would change the bounds from frame to frame.

#include "shaders/cascades/receiver_block.glsl"
#include "shaders/lib/sort_key.glsl"
#include "shaders/lib/counters.glsl"
#include "shaders/lib/subgroup.glsl"

shared uint workgroup_bounds[MAX_CASCADES * BOUNDS_WORDS];

void main()
{
    uint word_index = gl_LocalInvocationIndex;
    if (word_index < workgroup_bounds.length())
        workgroup_bounds[word_index] = 0u;
    barrier();

    // Reduce this thread's receivers, then merge them into shared memory. Minima are stored negated.
    ReceiverBlock block = load_receiver_block(true);
    for (int cascade = 0; cascade < int(u_shadow.cascade_count); cascade++) {
        if (cascade < block.first_cascade || cascade > block.last_cascade)
            continue;
        vec3 box_min = vec3(HUGE), box_max = vec3(-HUGE);
        for (int i = 0; i < BLOCK_PIXELS; i++) {
            bool in_cascade = samples_cascade(block.points[i], cascade);
            box_min = in_cascade ? min(box_min, block.points[i].xyz) : box_min;
            box_max = in_cascade ? max(box_max, block.points[i].xyz) : box_max;
        }
        if (box_min.x > box_max.x)
            continue;
        for (int axis = 0; axis < 3; axis++) {
            ATOMIC_MAX_UNIFORM(workgroup_bounds[cascade * BOUNDS_WORDS + axis],
                               encode_sort_key(-box_min[axis]));
            ATOMIC_MAX_UNIFORM(workgroup_bounds[cascade * BOUNDS_WORDS + 4 + axis],
                               encode_sort_key(box_max[axis]));
        }
        ATOMIC_MAX_UNIFORM(workgroup_bounds[cascade * BOUNDS_WORDS + 3],
                           encode_sort_key(block.max_filter_radius));
    }
    barrier();

    // Merge into the global bounds, skipping atomics that would change nothing.
    if (word_index < workgroup_bounds.length() &&
        workgroup_bounds[word_index] > counters.receiver_bounds[word_index])
        atomicMax(counters.receiver_bounds[word_index], workgroup_bounds[word_index]);
}
