// The caster grid's second binning kernel: a thread finds a triangle's blocks in one queued tile.

#include "shaders/shadows/grid_binning.glsl"

layout(local_size_x = 64) in;

void main()
{
    uvec2 range = get_queue_range(GRID_ARRAY_TILES);
    for (uint i = range.x + get_workgroup_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex; i < range.y;
         i += get_workgroup_count() * gl_WorkGroupSize.x) {
        uvec2 entry = grid_queues[i], tile = uvec2(entry.x & 0xffffu, entry.x >> 16);
        BinnedTriangle triangle = set_up_binned_triangle(load_grid_triangle(entry.y));
        uint first_word =
            get_block_word(GRID_BLOCK_DEPTH, 16u * get_tile_index(triangle.cascade_index, tile));
        uint block_mask = find_occluded_squares(triangle, 16.0 * vec2(tile), 4.0, first_word);
        if (block_mask != 0u)
            add_to_blocks(triangle, entry.y, 4u * tile, block_mask, gl_WorkGroupID.y + tile.x + 7u * tile.y);
    }
}
