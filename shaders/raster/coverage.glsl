#ifndef COVERAGE_GLSL
#define COVERAGE_GLSL
// The coverage buffer: for each square cell of a view, the greatest depth up to which a single queued
// triangle covers all its pixels. Unlike the Hi-Z pyramid, it is known before those triangles are drawn, so
// they can occlude one another. It only removes fragments that would fail the depth test.

#include "shaders/raster/triangle.glsl"

layout(std430, binding = STORAGE_COVERAGE) buffer CoverageBlock { uint coverage_depth_bits[]; };

#define COVERAGE_CELL_SIZE (1 << COVERAGE_CELL_SHIFT)

int get_coverage_index(Triangle triangle, ivec2 cell)
{
    ivec2 cell_counts = (get_view_size() + COVERAGE_CELL_SIZE - 1) >> COVERAGE_CELL_SHIFT;
    return (int(get_triangle_view(triangle)) * cell_counts.y + cell.y) * cell_counts.x + cell.x;
}

// Shrinks the inclusive range of `rows` in column `x` to the cells where the triangle can pass the depth
// test. Both are relative to the box's origin, and the range is within one wide tile.
ivec2 trim_occluded_rows(Triangle triangle, int x, ivec2 rows)
{
    ivec2 origin = get_box_origin(triangle);
    int cell_column = (origin.x + x) >> COVERAGE_CELL_SHIFT;
    ivec2 cell_rows = (origin.y + rows) >> COVERAGE_CELL_SHIFT, visible_rows = ivec2(rows.y + 1, rows.x - 1);
    float column_depth = fma(triangle.x.w, float(x), triangle.constant.w);
    // The loop has a constant length and repeats the last cell, so that its loads overlap in time.
    for (int i = 0; i <= WIDE_TILE_SIZE / COVERAGE_CELL_SIZE; i++) {
        int cell_row = min(cell_rows.x + i, cell_rows.y), top = cell_row * COVERAGE_CELL_SIZE - origin.y;
        int bottom = top + COVERAGE_CELL_SIZE - 1;
        float max_depth = fma(triangle.y.w, float(triangle.y.w > 0.0 ? bottom : top), column_depth);
        uint occluder_bits = coverage_depth_bits[get_coverage_index(triangle, ivec2(cell_column, cell_row))];
        if (max_depth >= uintBitsToFloat(occluder_bits))
            visible_rows = ivec2(min(visible_rows.x, top), bottom);
    }
    return ivec2(max(rows.x, visible_rows.x), min(rows.y, visible_rows.y));
}

#endif
