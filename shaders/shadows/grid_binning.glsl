#ifndef GRID_BINNING_GLSL
#define GRID_BINNING_GLSL
// Conservative rasterization of a caster triangle into the caster grid, dilated by its penumbra. Each step
// from tiles to blocks to cells has its own queue and dispatch, so that all threads have equal work.

#include "shaders/shadows/grid.glsl"

// A kernel's workgroups can be divided among several dispatches, between which a pass can be abandoned.
layout(location = 0) uniform uint dispatch_index;
layout(location = 1) uniform uint dispatch_count;
layout(location = 2) uniform uint attempt; // GRID_ATTEMPT_*

// Along x, in all of those dispatches.
uint get_workgroup_index() { return dispatch_index * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
uint get_workgroup_count() { return dispatch_count * gl_NumWorkGroups.x; }

struct BinnedTriangle {
    vec3 edge_x, edge_y, edge_constant; // three edge functions of the cell position, non-negative inside
    vec3 depth_plane;                   // a linear function of the cell position
    vec2 bounds_min, bounds_max;        // in cells
    vec2 cells_per_meter;
    float min_depth, max_penumbra; // metres
    uint cascade_index;
    bool is_alpha_tested;
};

BinnedTriangle set_up_binned_triangle(GridTriangle source)
{
    BinnedTriangle triangle;
    triangle.cascade_index = source.cascade_and_flags % uint(MAX_CASCADES);
    triangle.is_alpha_tested = (source.cascade_and_flags & GRID_TRIANGLE_ALPHA_TESTED) != 0u;
    Cascade cascade = cascade_set.cascades[triangle.cascade_index];
    vec3 a = vec3(transform_to_grid(cascade, source.a.xy), source.a.z),
         b = vec3(transform_to_grid(cascade, source.b.xy), source.b.z),
         c = vec3(transform_to_grid(cascade, source.c.xy), source.c.z);
    triangle.bounds_min = min(min(a.xy, b.xy), c.xy);
    triangle.bounds_max = max(max(a.xy, b.xy), c.xy);
    triangle.cells_per_meter = get_cells_per_meter(cascade);
    triangle.min_depth = get_grid_depth(cascade, max(max(a.z, b.z), c.z));
    triangle.max_penumbra = attempt == GRID_ATTEMPT_DILATED ? cascade.max_filter_radius : 0.0;

    vec3 normal = cross(b - a, c - a), x = vec3(a.x, b.x, c.x), y = vec3(a.y, b.y, c.y);
    triangle.edge_x = y - y.yzx;
    triangle.edge_y = x.yzx - x;
    triangle.edge_constant = -(triangle.edge_x * x + triangle.edge_y * y);

    // A triangle that is almost parallel to the sun's rays has no usable plane, only its minimum.
    bool has_plane = normal.z > 1e-3 * get_max_component(triangle.bounds_max - triangle.bounds_min);
    vec2 slope = normal.xy / normal.z;
    triangle.depth_plane = has_plane ? vec3(slope, get_grid_depth(cascade, a.z) - dot(slope, a.xy)) : vec3(0);
    return triangle;
}

// Returns how far outside the triangle its shadow extends on receivers down to `max_depth`, in cells.
vec2 get_dilation(BinnedTriangle triangle, float max_depth)
{
    return clamp(u_shadow.sun_tangent * (max_depth - triangle.min_depth), 0.0, triangle.max_penumbra) *
               triangle.cells_per_meter +
           (MAX_FOOTPRINT_CELLS + 0.02);
}

// Tests 4 x 4 squares with sides of `size` cells, whose first corner is `origin`, and whose receivers' depths
// start at `first_word`. Returns a row-major bit mask of those in which the triangle can occlude a receiver.
uint find_occluded_squares(BinnedTriangle triangle, vec2 origin, float size, uint first_word)
{
    mat4 depths;
    for (int row = 0; row < 4; row++)
        depths[row] = uintBitsToFloat(load_grid_row(first_word + 4u * uint(row)));
    float max_depth = get_max_component(max(max(depths[0], depths[1]), max(depths[2], depths[3])));
    vec2 extent = 0.5 * size + get_dilation(triangle, max_depth), center = origin + 0.5 * size;

    // In the first square: the maxima of the three edge functions, and the minimum of the depth.
    vec4 steps_x = vec4(triangle.edge_x, triangle.depth_plane.x),
         steps_y = vec4(triangle.edge_y, triangle.depth_plane.y);
    vec4 extremes = steps_x * center.x + steps_y * center.y +
                    vec4(triangle.edge_constant, triangle.depth_plane.z) +
                    vec4(1, 1, 1, -1) * (abs(steps_x) * extent.x + abs(steps_y) * extent.y);
    uint mask = 0u;
    for (int row = 0; row < 4; row++) {
        for (int column = 0; column < 4; column++) {
            vec4 values = extremes + size * float(row) * steps_y + size * float(column) * steps_x;
            bool is_occluded = get_min_component(values.xyz) >= 0.0 &&
                               max(values.w, triangle.min_depth) < depths[row][column];
            mask |= is_occluded ? 1u << 4 * row + column : 0u;
        }
    }

    // Keep the columns and rows of the dilated bounding box.
    uvec2 first = uvec2(clamp(ceil((triangle.bounds_min - extent - center) / size), 0.0, 4.0));
    uvec2 end = uvec2(clamp((triangle.bounds_max + extent - center) / size + 1.0, 0.0, 4.0));
    uint columns = 0xfu << first.x & ~(0xfu << end.x) & 0xfu,
         rows = 0xffffu << 4u * first.y & ~(0xffffu << 4u * end.y);
    return mask & columns * 0x1111u & rows;
}

// Returns the capacity of each pool of a GRID_ARRAY_*, and the index of the array's first record.
uvec2 get_array_layout(uint array)
{
    uint capacity = u_shadow.grid_pool_capacity;
    return array == GRID_ARRAY_NODES ? uvec2(GRID_NODES_PER_TRIANGLE * capacity, 0)
           : array == GRID_ARRAY_BLOCKS
               ? uvec2(GRID_BLOCKS_PER_TRIANGLE * capacity, GRID_POOL_COUNT * capacity)
               : uvec2(capacity, 0);
}

// Returns the index of the first of `count` records, or NO_INDEX if the pool is full. Each array is divided
// into pools, because atomics on a single counter would serialize.
uint allocate_records(uint array, uint pool, uint count)
{
    pool %= GRID_POOL_COUNT;
    uvec2 capacity_and_start = get_array_layout(array);
    uint offset = atomicAdd(grid.pool_lengths[pool * GRID_POOL_STRIDE + array + attempt], count);
    if (offset + count <= capacity_and_start.x)
        return capacity_and_start.y + pool * capacity_and_start.x + offset;
    grid.has_overflow[attempt] = 1u;
    return NO_INDEX;
}

// Returns the range of grid_queues in the pool gl_WorkGroupID.y. It is empty after any overflow, which can
// leave gaps, and discards the attempt's lists.
uvec2 get_queue_range(uint array)
{
    uvec2 capacity_and_start = get_array_layout(array);
    uint start = capacity_and_start.y + gl_WorkGroupID.y * capacity_and_start.x;
    uint count = grid.pool_lengths[gl_WorkGroupID.y * GRID_POOL_STRIDE + array + attempt];
    return uvec2(start, start + (grid.has_overflow[attempt] == 0u ? count : 0u));
}

// Queues the blocks in the non-zero `block_mask`, which has 4 x 4 bits from `first_block`. An alpha-tested
// triangle is not listed, and only leaves its depth in them.
void add_to_blocks(BinnedTriangle triangle, uint triangle_index, uvec2 first_block, uint block_mask,
                   uint pool)
{
    uint index =
        triangle.is_alpha_tested ? 0u : allocate_records(GRID_ARRAY_BLOCKS, pool, uint(bitCount(block_mask)));
    if (index == NO_INDEX)
        return;
    do {
        uint bit = uint(findLSB(block_mask));
        uvec2 block = first_block + uvec2(bit % 4u, bit / 4u);
        if (HAS_ALPHA_TEST != 0 && triangle.is_alpha_tested)
            atomicMax(grid_words[get_block_word(GRID_BLOCK_ALPHA_DEPTH,
                                                get_block_index(triangle.cascade_index, block))],
                      ~floatBitsToUint(triangle.min_depth));
        else
            grid_queues[index] = uvec2(block.x | block.y << 16, triangle_index);
        index++;
        block_mask &= block_mask - 1u;
    } while (block_mask != 0u);
}

#endif
