// The caster grid's last binning kernel: a thread inserts a triangle into the cells of one queued block.

#include "shaders/shadows/grid_binning.glsl"

layout(local_size_x = 64) in;

// Four cells go together, so that their exchanges overlap in time.
void insert_into_cells(uint triangle_index, uint block_index, uint cell_mask, uint first_node)
{
    uint list_word = get_cell_word(GRID_CELL_FIRST_NODE, 16u * block_index),
         count_word = get_cell_word(GRID_CELL_TRIANGLE_COUNT, 16u * block_index);
    do {
        int cell_count = bitCount(cell_mask);
        uvec4 next_nodes = uvec4(0);
        for (int i = 0; i < 4; i++) {
            uint cell = uint(findLSB(cell_mask));
            if (i < cell_count) {
                next_nodes[i] = atomicExchange(grid_words[list_word + cell], first_node + uint(i) + 1u);
                atomicAdd(grid_words[count_word + cell], 1u);
            }
            cell_mask &= cell_mask - 1u;
        }
        for (int i = 0; i < 4; i++)
            if (i < cell_count)
                grid_nodes[first_node + uint(i)] = uvec2(next_nodes[i], triangle_index);
        first_node += 4u;
    } while (cell_mask != 0u);
}

void bin_block(uint triangle_index, uvec2 block)
{
    BinnedTriangle triangle = set_up_binned_triangle(load_grid_triangle(triangle_index));
    uint block_index = get_block_index(triangle.cascade_index, block);
    uint cell_mask = find_occluded_squares(triangle, 4.0 * vec2(block), 1.0,
                                           get_cell_word(GRID_CELL_DEPTH, 16u * block_index));
    if (attempt == GRID_ATTEMPT_UNDILATED)
        cell_mask &= load_grid_word(get_block_word(GRID_BLOCK_RELISTED_CELLS, block_index));
    uint first_node = cell_mask != 0u
                          ? allocate_records(GRID_ARRAY_NODES, gl_WorkGroupID.y, uint(bitCount(cell_mask)))
                          : NO_INDEX;
    if (first_node != NO_INDEX)
        insert_into_cells(triangle_index, block_index, cell_mask, first_node);
}

void main()
{
    uvec2 range = get_queue_range(GRID_ARRAY_BLOCKS);
    for (uint i = range.x + get_workgroup_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex; i < range.y;
         i += get_workgroup_count() * gl_WorkGroupSize.x) {
        uvec2 entry = grid_queues[i];
        bin_block(entry.y, uvec2(entry.x & 0xffffu, entry.x >> 16));
    }
}
