// Prepares the caster grid's second attempt. A thread empties those lists of one block that are too long, or
// all of them after an overflow.

#include "shaders/shadows/grid.glsl"

layout(local_size_x = GRID_POOL_COUNT) in;

void main()
{
    bool has_overflow = grid.has_overflow[GRID_ATTEMPT_DILATED] != 0u;
    uint block_index = gl_GlobalInvocationID.x, cell_mask = has_overflow ? 0xffffu : 0u;
    for (uint i = 0u; i < 16u; i += 4u) {
        uvec4 counts = load_grid_row(get_cell_word(GRID_CELL_TRIANGLE_COUNT, 16u * block_index + i));
        uvec4 bits = uvec4(greaterThan(counts, uvec4(MAX_CELL_TRIANGLES))) << (i + uvec4(0, 1, 2, 3));
        cell_mask |= bits.x | bits.y | bits.z | bits.w;
    }
    if (cell_mask != 0u) {
        grid_words[get_block_word(GRID_BLOCK_RELISTED_CELLS, block_index)] = cell_mask;
        grid.needs_second_attempt = 1u;
    }
    for (; cell_mask != 0u; cell_mask &= cell_mask - 1u) {
        uint cell_index = 16u * block_index + uint(findLSB(cell_mask));
        grid_words[get_cell_word(GRID_CELL_FIRST_NODE, cell_index)] = 0u;
        grid_words[get_cell_word(GRID_CELL_TRIANGLE_COUNT, cell_index)] = 0u;
    }

    // New records follow those of the remaining lists.
    uint pool_offset = gl_LocalInvocationIndex * GRID_POOL_STRIDE;
    if (gl_WorkGroupID.x == 0u && !has_overflow) {
        grid.pool_lengths[pool_offset + GRID_ARRAY_TRIANGLES + GRID_ATTEMPT_UNDILATED] =
            grid.pool_lengths[pool_offset + GRID_ARRAY_TRIANGLES];
        grid.pool_lengths[pool_offset + GRID_ARRAY_NODES + GRID_ATTEMPT_UNDILATED] =
            grid.pool_lengths[pool_offset + GRID_ARRAY_NODES];
    }
}
