// Fills the coverage buffer. A thread takes one of the cells whose top left pixel lies in a queued wide tile.

#include "shaders/raster/coverage.glsl"
#include "shaders/raster/queue.glsl"

#define WORKGROUP_SIZE 64u
#define CELLS_PER_SIDE uint(WIDE_TILE_SIZE / COVERAGE_CELL_SIZE)
#define LANE_COUNT (CELLS_PER_SIDE * CELLS_PER_SIDE)

layout(local_size_x = WORKGROUP_SIZE) in;

void cover_cell(Triangle triangle, ivec2 cell)
{
    // Each plane has its extremes at corners. The margin exceeds the rounding error of a scanline's span.
    const float MARGIN_PIXELS = 0.125;
    ivec2 origin = get_box_origin(triangle), first_pixel = cell * COVERAGE_CELL_SIZE - origin;
    ivec2 last_pixel = min((cell + 1) * COVERAGE_CELL_SIZE, get_view_size()) - 1 - origin;
    vec2 center = 0.5 * vec2(first_pixel + last_pixel), extent = vec2(last_pixel) - center + MARGIN_PIXELS;
    vec4 center_values = triangle.x * center.x + triangle.y * center.y + triangle.constant;
    vec4 deviations = abs(triangle.x) * extent.x + abs(triangle.y) * extent.y;
    vec4 min_values = center_values - deviations;
    bool is_near_clipped = CASTERS == 0 && center_values.w + deviations.w >= 1.0;
    if (get_min_component(min_values) > 0.0 && !is_near_clipped &&
        all(lessThanEqual(ivec4(first_pixel, last_pixel), get_box_max(triangle).xyxy)))
        atomicMax(coverage_depth_bits[get_coverage_index(triangle, cell)],
                  floatBitsToUint(min(min_values.w, triangle.max_depth) * (1.0 - 1e-5)));
}

void main()
{
    // A ground view rejects fragments by other tests, so a triangle may not hide what it covers.
    uint tile_count =
        PEELS_GROUND != 0 && CASTERS == 0 ? 0u : min(QUEUE_LENGTH(TILE_LIST_WIDE), MAX_QUEUED_TILES);
    uint lane = gl_LocalInvocationIndex % LANE_COUNT;
    for (uint i = gl_GlobalInvocationID.x / LANE_COUNT; i < tile_count;
         i += gl_NumWorkGroups.x * (WORKGROUP_SIZE / LANE_COUNT)) {
        uvec2 tile = queued_tiles[TILE_LIST_WIDE * MAX_QUEUED_TILES + i];
        if (tile.x == NO_INDEX)
            continue;
        Triangle triangle = queued_triangles[tile.x].triangle;
        ivec2 first_pixel = get_box_origin(triangle) + get_tile_origin(triangle, TILE_LIST_WIDE, tile.y);
        cover_cell(triangle, ((first_pixel + COVERAGE_CELL_SIZE - 1) >> COVERAGE_CELL_SHIFT) +
                                 ivec2(lane % CELLS_PER_SIDE, lane / CELLS_PER_SIDE));
    }
}
