// Builds the levels above 0 of each view's Hi-Z pyramid.

#define WRITES_HIZ
#include "shaders/lib/hiz.glsl"

#define WORKGROUP_SIDE (HIZ_WORKGROUP_CELLS / 2)

layout(local_size_x = WORKGROUP_SIDE, local_size_y = WORKGROUP_SIDE) in;

shared uint keys[WORKGROUP_SIDE][WORKGROUP_SIDE];

void main()
{
    uint view = gl_WorkGroupID.z;
    ivec2 local_id = ivec2(gl_LocalInvocationID.xy), cell = ivec2(gl_GlobalInvocationID.xy);

    // Level 1 reduces 2 x 2 cells of level 0.
    int top_index = get_hiz_index(view, 0, 2 * cell),
        bottom_index = get_hiz_index(view, 0, 2 * cell + ivec2(0, 1));
    uint key = max(max(hiz_keys[top_index], hiz_keys[top_index + 1]),
                   max(hiz_keys[bottom_index], hiz_keys[bottom_index + 1]));
    hiz_keys[get_hiz_index(view, 1, cell)] = keys[local_id.y][local_id.x] = key;

    // Further levels reduce in shared memory.
    for (int level = 2, stride = 1; level < HIZ_LEVEL_COUNT; level++, stride *= 2) {
        barrier();
        if (((local_id.x | local_id.y) & (2 * stride - 1)) == 0) {
            key = max(
                max(key, keys[local_id.y][local_id.x + stride]),
                max(keys[local_id.y + stride][local_id.x], keys[local_id.y + stride][local_id.x + stride]));
            hiz_keys[get_hiz_index(view, level, cell >> (level - 1))] = keys[local_id.y][local_id.x] = key;
        }
    }
}
