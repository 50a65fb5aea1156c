#ifndef GRID_GLSL
#define GRID_GLSL
// The caster grid: a uniform light-space grid over each cascade. A cell has a linked list of the triangles
// that can occlude its receivers. Only receivers that the shadow maps do not place in an umbra mark a cell.
// A block is 4 x 4 cells, and a tile is 4 x 4 blocks. Depths are metres below the top of the cascade's range.
//
// The order of a list depends on thread timing. Its contents and every overflow do not.

#include "shaders/lib/cascades.glsl"
#include "shaders/lib/receiver.glsl"

#if DUAL_SHADOW_MASK
#define SHADOW_MASK_FORMAT rgba32f
#else
#define SHADOW_MASK_FORMAT r32f
#endif

layout(std430, binding = STORAGE_GRID_TILES) buffer GridTileBlock
{
    GridHeader grid;
    uint grid_words[]; // GRID_TILE_WORDS for each tile
};
layout(std430, binding = STORAGE_GRID_TRIANGLES) buffer GridTriangleBlock { GridTriangle grid_triangles[]; };
// (next node + 1, triangle)
layout(std430, binding = STORAGE_GRID_NODES) buffer GridNodeBlock { uvec2 grid_nodes[]; };
// The queues of tiles and of blocks, whose entries are (x | y << 16, triangle). Once the grid is built, the
// queue of pixels for grid_filter.comp replaces them.
layout(std430, binding = STORAGE_GRID_QUEUES) buffer GridQueueBlock { uvec2 grid_queues[]; };

uint pack_pixel(ivec2 pixel) { return uint(pixel.x | pixel.y << 16); }
ivec2 unpack_pixel(uint word) { return ivec2(word & 0xffffu, word >> 16); }

// These functions load what an earlier dispatch wrote. A texture is faster than a storage block, and
// several times so in llvmpipe.
layout(binding = TEXTURE_GRID_TILES) uniform usamplerBuffer grid_rows;
layout(binding = TEXTURE_GRID_TRIANGLES) uniform usamplerBuffer grid_triangle_rows;
layout(binding = TEXTURE_GRID_NODES) uniform usamplerBuffer grid_node_pairs;

uvec4 load_grid_row(uint word_index)
{
    return texelFetch(grid_rows, int((GRID_HEADER_WORDS + word_index) / 4u));
}

uint load_grid_word(uint word_index)
{
    uvec4 row = load_grid_row(word_index);
    uvec2 pair = (word_index & 2u) != 0u ? row.zw : row.xy;
    return (word_index & 1u) != 0u ? pair.y : pair.x;
}

GridTriangle load_grid_triangle(uint index)
{
    int row = 3 * int(index);
    uvec4 first_row = texelFetch(grid_triangle_rows, row);
    vec4 b = uintBitsToFloat(texelFetch(grid_triangle_rows, row + 1)),
         c = uintBitsToFloat(texelFetch(grid_triangle_rows, row + 2));
    return GridTriangle(uintBitsToFloat(first_row.xyz), first_row.w, b.xyz, b.w, c.xyz, c.w);
}

uvec2 load_grid_node(uint index) { return texelFetch(grid_node_pairs, int(index)).xy; }

// Longer lists are not used, which bounds a thread's work.
const uint MAX_CELL_TRIANGLES = 1024u;

// The most that antialiasing widens a shadow edge, in cells. Binning dilates every triangle by it.
const float MAX_FOOTPRINT_CELLS = 0.3;

vec3 get_shadow_ray_origin(Receiver receiver)
{
    return transform_to_light(get_biased_position(receiver, 1.0));
}

// The result is positive, so its bits sort like it, and those of an unmarked cell are above every caster.
float get_grid_depth(Cascade cascade, float z)
{
    return max(cascade.origin.z + 1.0 / cascade.scale.z - z, 1e-30);
}

vec2 get_cells_per_meter(Cascade cascade)
{
    return cascade.scale.xy * (float(u_shadow.grid_resolution) / float(u_shadow.map_resolution));
}

vec2 transform_to_grid(Cascade cascade, vec2 light_position)
{
    return (light_position - cascade.origin.xy) * get_cells_per_meter(cascade);
}

uvec2 clamp_to_grid(vec2 position)
{
    return uvec2(clamp(position, 0.0, float(u_shadow.grid_resolution - 1u)));
}

// The index of a block is 16 * its tile's + its row-major position there, and likewise for a cell in its
// block.
uint get_tile_index(uint cascade_index, uvec2 tile)
{
    uint tiles_per_side = u_shadow.grid_resolution / 16u;
    return (cascade_index * tiles_per_side + tile.y) * tiles_per_side + tile.x;
}

uint get_child_index(uint parent_index, uvec2 child)
{
    return 16u * parent_index + 4u * (child.y % 4u) + child.x % 4u;
}
uint get_block_index(uint cascade_index, uvec2 block)
{
    return get_child_index(get_tile_index(cascade_index, block / 4u), block);
}

// These return an index in grid_words. `field` is GRID_BLOCK_* or GRID_CELL_*.
uint get_tile_depth_word(uint tile_index) { return tile_index * GRID_TILE_WORDS + GRID_TILE_DEPTH; }
uint get_block_word(uint field, uint block_index)
{
    return block_index / 16u * GRID_TILE_WORDS + field + block_index % 16u;
}
uint get_cell_word(uint field, uint cell_index)
{
    return cell_index / 256u * GRID_TILE_WORDS + field + cell_index % 256u;
}

#endif
