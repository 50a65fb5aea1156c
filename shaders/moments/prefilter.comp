// Computes the moments, their Gaussian prefilter and mip levels 0 and 1 in one pass. Each workgroup processes
// one listed tile at a time, and each thread 4 x 4 depths of it.

#include "shaders/lib/map_tiles.glsl"
#include "shaders/lib/shadow_maps.glsl"
#include "shaders/moments/mip_output.glsl"

// The binomial kernel (1 3 3 1) / 8 for two adjacent texels of level 0, over the six depths that they span.
const vec2 WEIGHTS[6] = vec2[](vec2(1, 0) / 8.0, vec2(3, 0) / 8.0, vec2(3, 1) / 8.0, vec2(1, 3) / 8.0,
                               vec2(0, 3) / 8.0, vec2(0, 1) / 8.0);

// Returns the ground plane's depth as a linear function of the texel. The plane is not rasterized, but the
// Chebyshev bound needs the receiver's depth in the distribution.
vec3 get_map_ground_plane(Cascade cascade)
{
    vec3 up = transform_to_light(vec3(0, 1, 0));
    vec3 plane = vec3(-up.xy / cascade.scale.xy, u_camera.ground_height - dot(up, cascade.origin));
    return has_camera_flag(CAMERA_FLAG_GROUND_PLANE) && u_camera.ground_height < 0.0
               ? plane * cascade.scale.z / max(up.z, 1e-3)
               : vec3(0);
}

// Accumulates a row of six depths, starting at `position`, into the thread's 2 x 2 moment texels.
void accumulate_row(int row, float depths[6], vec2 position, vec3 ground, float moment_scale,
                    inout vec4 sums[4], inout vec2 depth_bounds)
{
    vec4 left = vec4(0), right = vec4(0);
    for (int i = 0; i < 6; i++) {
        if (i > 0 && i < 5 && row > 0 && row < 5)
            depth_bounds = max(depth_bounds, vec2(depths[i], 1.0 - depths[i]));
        vec4 moments = compute_moments(
            max(depths[i], dot(ground, vec3(position.x + float(i), position.y, 1))) * moment_scale);
        left += i < 4 ? WEIGHTS[i].x * moments : vec4(0);
        right += i > 1 ? WEIGHTS[i].y * moments : vec4(0);
    }
    for (int i = 0; i < 4; i++)
        sums[i] += WEIGHTS[row][i >> 1] * ((i & 1) == 0 ? left : right);
}

void prefilter_block(ivec3 texel, bool is_sampled)
{
    Cascade cascade = cascade_set.cascades[texel.z];
    vec3 ground = get_map_ground_plane(cascade);
    // The depths of a tile that is not sampled are undefined, and it gets the moments of an empty one.
    vec4 initial_sum = is_sampled ? vec4(0) : compute_moments(0.0);
    vec4 sums[4] = vec4[](initial_sum, initial_sum, initial_sum, initial_sum);
    vec2 depth_bounds = vec2(0);
    for (int row_pair = 0; row_pair < 3 && is_sampled; row_pair++) {
        vec2 corner = vec2(4 * texel.xy + ivec2(0, 2 * row_pair));
        vec4 left = gather_map_depths(clamp_gather_anchor(corner, 1), ivec2(0), texel.z);
        vec4 middle = gather_map_depths(clamp_gather_anchor(corner + vec2(2, 0), 1), ivec2(0), texel.z);
        vec4 right = gather_map_depths(clamp_gather_anchor(corner + vec2(4, 0), 1), ivec2(0), texel.z);
        accumulate_row(2 * row_pair, float[](left.w, left.z, middle.w, middle.z, right.w, right.z),
                       corner - 0.5, ground, cascade.moment_scale, sums, depth_bounds);
        accumulate_row(2 * row_pair + 1, float[](left.x, left.y, middle.x, middle.y, right.x, right.y),
                       corner + vec2(-0.5, 0.5), ground, cascade.moment_scale, sums, depth_bounds);
    }
    store_moments(texel, sums);
    store_depth_bounds(0, texel, is_sampled ? ceil(depth_bounds * 65535.0) / 65535.0 : vec2(0, 1));
}

void main()
{
    for (uint i = gl_WorkGroupID.x; i < counters.map_tile_counts[TILE_LIST_FILTERED];
         i += gl_NumWorkGroups.x) {
        ivec4 tile = load_map_tile(TILE_LIST_FILTERED, i);
        prefilter_block(ivec3(tile.xy * (MAP_TILE_SIZE / 4) + ivec2(gl_LocalInvocationID.xy), tile.z),
                        tile.w != 0);
    }
}
