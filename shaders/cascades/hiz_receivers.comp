// Builds level 0 of each cascade's Hi-Z pyramid: the minimum receiver depth in each cell. Casters below it
// are culled, and cells without a receiver are neither drawn nor filtered.

#define WRITES_HIZ
#include "shaders/cascades/receiver_block.glsl"
#include "shaders/lib/hiz.glsl"

void update_hiz_cell(int index, float depth)
{
    // Rounding the depth down lets most neighbouring threads skip the atomic.
    uint key = encode_hiz_key(depth) | 0x7fffu;
    if (index >= 0 && hiz_keys[index] < key)
        atomicMax(hiz_keys[index], key);
}

void main()
{
    ReceiverBlock block = load_receiver_block(false);
    for (int view = block.first_cascade; view <= block.last_cascade; view++) {
        Cascade cascade = cascade_set.cascades[view];

        // Consecutive receivers in the same cell are merged into one update. Index -1 means none.
        int pending_index = -1;
        float pending_depth = 1.0;
        for (int i = 0; i < BLOCK_PIXELS; i++) {
            vec3 map_position = transform_to_map(cascade, block.points[i].xyz);
            ivec2 cell = clamp(ivec2(map_position.xy), 0, int(u_shadow.map_resolution) - 1) >> HIZ_CELL_SHIFT;
            int index = samples_cascade(block.points[i], view) ? get_hiz_index(uint(view), 0, cell) : -1;
            update_hiz_cell(index == pending_index ? -1 : pending_index, pending_depth);
            pending_depth = index == pending_index ? min(pending_depth, map_position.z) : map_position.z;
            pending_index = index;
        }
        update_hiz_cell(pending_index, pending_depth);
    }
}
