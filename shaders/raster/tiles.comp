// The compute rasterizer's last kernel: one lane group for each queued tile of a triangle.

#include "shaders/raster/scanline.glsl"
#include "shaders/raster/coverage.glsl"
#include "shaders/raster/queue.glsl"

#define WORKGROUP_SIZE 64u
#define WIDE_LANE_COUNT 32u
#define NARROW_LANE_COUNT 8u

layout(local_size_x = WORKGROUP_SIZE) in;

void draw_tile(uint list, uint slot, uint tile_index, int lane, int lane_count)
{
    Triangle triangle = queued_triangles[slot].triangle;
    AlphaTest alpha_test;
#if HAS_ALPHA_TEST
    alpha_test = queued_triangles[slot].alpha_test;
#endif
    // Compute the tile's pixel rectangle within the bounding box.
    ivec2 box_max = get_box_max(triangle);
    int shift = get_tile_shift(list);
    ivec2 rect_min = get_tile_origin(triangle, list, tile_index),
          rect_max = min(rect_min + (1 << shift) - 1, box_max);
    // clusters.comp has already tested triangles that have only one tile.
    if (max(box_max.x, box_max.y) >> shift > 0 && !is_rect_visible(triangle, rect_min, rect_max))
        return;
    if (list == TILE_LIST_NARROW) {
        rasterize_rows(triangle, alpha_test, rect_min, rect_max, lane, lane_count);
        return;
    }
    for (int x = rect_min.x + lane; x <= rect_max.x; x += lane_count)
        rasterize_column(triangle, x, trim_occluded_rows(triangle, x, ivec2(rect_min.y, rect_max.y)));
}

void draw_tile_list(uint list, uint lane_count)
{
    uint tile_count = min(QUEUE_LENGTH(list), MAX_QUEUED_TILES);
    for (uint i = gl_GlobalInvocationID.x / lane_count; i < tile_count;
         i += gl_NumWorkGroups.x * (WORKGROUP_SIZE / lane_count)) {
        uvec2 tile = queued_tiles[list * MAX_QUEUED_TILES + i];
        if (tile.x != NO_INDEX)
            draw_tile(list, tile.x, tile.y, int(gl_LocalInvocationIndex % lane_count), int(lane_count));
    }
}

void main()
{
    draw_tile_list(TILE_LIST_WIDE, WIDE_LANE_COUNT);
    draw_tile_list(TILE_LIST_NARROW, NARROW_LANE_COUNT);
}
