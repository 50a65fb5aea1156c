// Lists the shadow-map tiles that receivers sample; only those are cleared and filtered. FOR_MOMENTS also
// lists tiles that are no longer sampled, which are reset to "no caster" so that the image does not depend on
// earlier frames.

#include "shaders/lib/hiz.glsl"
#include "shaders/lib/counters.glsl"
#include "shaders/lib/moments.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

#include "shaders/lib/map_tiles.glsl"

#if FOR_MOMENTS
layout(std430, binding = STORAGE_SCRATCH_A) buffer TileStateBlock { uint tile_states[]; };
const uint TILE_USED = 0u, TILE_EMPTY_EXPONENTIAL = 1u, TILE_EMPTY_CLASSIC = 2u;
#endif

void main()
{
    uvec3 tile = gl_GlobalInvocationID;
    Cascade cascade = cascade_set.cascades[tile.z];

    // A tile is sampled if the Hi-Z pyramid has a receiver within the filter margin of it.
    ivec2 tile_min = ivec2(tile.xy) * MAP_TILE_SIZE, margin = ivec2(get_filter_margin(cascade));
    ivec2 padded_max = min(tile_min + MAP_TILE_SIZE + margin, int(u_shadow.map_resolution) - 1);
    bool is_sampled = has_shadow_flag(SHADOW_FLAG_FULL_MAPS) ||
                      (cascade.max_filter_radius >= 0.0 &&
                       passes_hiz_test(tile.z, max(tile_min - margin, 0), padded_max, 1.0));
    uint entry = tile.x | tile.y << 8 | tile.z << 16 | uint(is_sampled) << 24;
#if !RASTER_FIXED
    if (is_sampled)
        map_tiles[get_tile_list_offset(TILE_LIST_SAMPLED) +
                  atomicAdd(counters.map_tile_counts[TILE_LIST_SAMPLED], 1u)] = entry;
#endif
#if FOR_MOMENTS
    if (!has_moments(cascade))
        return;

    // The moments of an empty tile depend on the warp, so there is one empty state for each.
    uint empty_state =
        has_shadow_flag(SHADOW_FLAG_CLASSIC_MOMENTS) ? TILE_EMPTY_CLASSIC : TILE_EMPTY_EXPONENTIAL;
    uint tiles_per_side = u_shadow.map_resolution / MAP_TILE_SIZE,
         index = (tile.z * tiles_per_side + tile.y) * tiles_per_side + tile.x;
    if (is_sampled || tile_states[index] != empty_state)
        map_tiles[get_tile_list_offset(TILE_LIST_FILTERED) +
                  atomicAdd(counters.map_tile_counts[TILE_LIST_FILTERED], 1u)] = entry;
    tile_states[index] = is_sampled ? TILE_USED : empty_state;
#endif
}
