#ifndef QUEUE_GLSL
#define QUEUE_GLSL
// The work queue from clusters.comp to tiles.comp: triangles, and two lists of their tiles. A large lane
// group rasterizes a wide tile by columns, and a small one a narrow tile by rows.

#include "shaders/lib/counters.glsl"
#include "shaders/raster/alpha_test.glsl"

#define TILE_LIST_WIDE 0u
#define TILE_LIST_NARROW 1u
#define TRIANGLE_COUNTER 2u // follows the two list lengths in a sweep's counters
#define QUEUE_LENGTH(list) counters.phases[cull_phase].queue_lengths[3u * sweep_index + (list)]

#define MAX_NARROW_PIXELS 256 // boxes up to this area are narrow at any aspect ratio

struct QueuedTriangle {
    Triangle triangle;
#if HAS_ALPHA_TEST
    AlphaTest alpha_test;
#endif
};

layout(std430, binding = STORAGE_SCRATCH_A) buffer TriangleBlock { QueuedTriangle queued_triangles[]; };
// (index in queued_triangles or NO_INDEX, tile index in the triangle's bounding box)
layout(std430, binding = STORAGE_SCRATCH_B) buffer TileBlock { uvec2 queued_tiles[]; };

uint select_tile_list(Triangle triangle)
{
    ivec2 size = get_box_max(triangle) + 1;
    return is_alpha_tested(triangle) || size.x <= 8 || size.x * size.y <= MAX_NARROW_PIXELS ? TILE_LIST_NARROW
                                                                                            : TILE_LIST_WIDE;
}

// Returns log2 of the tile size.
int get_tile_shift(uint list) { return list == TILE_LIST_WIDE ? WIDE_TILE_SHIFT : 5; }

// Returns a tile's top left pixel, relative to the box's origin.
ivec2 get_tile_origin(Triangle triangle, uint list, uint tile_index)
{
    uint column_count = uint(get_box_max(triangle).x >> get_tile_shift(list)) + 1u;
    return ivec2(tile_index % column_count, tile_index / column_count) << get_tile_shift(list);
}

#endif
