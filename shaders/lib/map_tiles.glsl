#ifndef MAP_TILES_GLSL
#define MAP_TILES_GLSL
// The two lists of shadow-map tiles that cascades/list_tiles.comp writes.

#include "shaders/lib/counters.glsl"

const uint TILE_LIST_SAMPLED = 0u, TILE_LIST_FILTERED = 1u;

layout(std430, binding = STORAGE_MAP_TILES) buffer MapTileBlock { uint map_tiles[]; };

uint get_tile_list_offset(uint list)
{
    uint tiles_per_side = u_shadow.map_resolution / MAP_TILE_SIZE;
    return list * tiles_per_side * tiles_per_side * u_shadow.cascade_count;
}

// Returns (column, row, cascade, is_sampled).
ivec4 load_map_tile(uint list, uint index)
{
    return ivec4(uvec4(map_tiles[get_tile_list_offset(list) + index]) >> uvec4(0, 8, 16, 24) & 0xffu);
}

#endif
