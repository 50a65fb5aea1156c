// Clears the sampled tiles of the compute rasterizer's shadow maps, plus the one-texel border that the
// prefilter reads.

#define WRITES_MAPS
#include "shaders/lib/map_tiles.glsl"
#include "shaders/lib/shadow_maps.glsl"

layout(local_size_x = 128) in;

void main()
{
    const int PADDED_SIZE = MAP_TILE_SIZE + 2;
    for (uint i = gl_WorkGroupID.x; i < counters.map_tile_counts[TILE_LIST_SAMPLED];
         i += gl_NumWorkGroups.x) {
        ivec4 tile = load_map_tile(TILE_LIST_SAMPLED, i);
        for (int k = int(gl_LocalInvocationIndex); k < PADDED_SIZE * PADDED_SIZE;
             k += int(gl_WorkGroupSize.x)) {
            ivec2 texel = tile.xy * MAP_TILE_SIZE + ivec2(k % PADDED_SIZE, k / PADDED_SIZE) - 1;
            map_depth_bits[get_map_index(clamp(texel, 0, int(u_shadow.map_resolution) - 1), tile.z)] = 0u;
        }
    }
}
