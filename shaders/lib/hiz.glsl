#ifndef HIZ_GLSL
#define HIZ_GLSL
// The hierarchical depth (Hi-Z) pyramid. Depth is reversed: a greater value is nearer to the camera or the
// sun. Each cell holds the minimum depth that can affect the image: the farthest occluder for the camera, and
// the receiver farthest from the sun for a cascade. A key is the complement of the depth's bits, so that a
// zeroed cell rejects everything and atomicMax computes the minimum depth.

#include "shaders/lib/pass.glsl"

uint encode_hiz_key(float depth) { return ~floatBitsToUint(max(depth, 0.0)); }

// The levels of a view are stacked vertically, and the views follow one another.
int get_hiz_index(uint view, int level, ivec2 cell)
{
#if CASTERS
    int stride = max(int(u_shadow.map_resolution) >> HIZ_CELL_SHIFT, HIZ_WORKGROUP_CELLS),
        row_count = 2 * stride;
#else
    int stride = int(u_geometry.hiz_stride), row_count = int(u_geometry.hiz_row_count);
#endif
    return (int(view + 1u) * row_count - (row_count >> level) + cell.y) * stride + cell.x;
}

#ifdef WRITES_HIZ
layout(std430, binding = STORAGE_HIZ) buffer HizBlock { uint hiz_keys[]; };
#else
layout(binding = TEXTURE_HIZ) uniform usamplerBuffer hiz_keys;

// Hi-Z occlusion test of `depth` over an inclusive pixel rectangle, which must be inside the view.
bool passes_hiz_test(uint view, ivec2 rect_min, ivec2 rect_max, float depth)
{
    // Select the level at which the rectangle covers at most 3 x 3 cells, or else the coarsest.
    ivec2 cell_span = (rect_max - rect_min) >> HIZ_CELL_SHIFT;
    int level = clamp(findMSB(max(cell_span.x, cell_span.y)), 0, HIZ_LEVEL_COUNT - 1);
    rect_min >>= HIZ_CELL_SHIFT + level;
    rect_max >>= HIZ_CELL_SHIFT + level;

    // Stop at the first cell whose minimum depth is at most `depth`.
    uint key = encode_hiz_key(depth), max_key = 0u;
    ivec2 cell = rect_min;
    do {
        max_key = max(max_key, texelFetch(hiz_keys, get_hiz_index(view, level, cell)).x);
        cell = cell.x < rect_max.x ? cell + ivec2(1, 0) : ivec2(rect_min.x, cell.y + 1);
    } while (cell.y <= rect_max.y && max_key < key);
    return max_key >= key;
}
#endif

#endif
