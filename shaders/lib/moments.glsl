#ifndef MOMENTS_GLSL
#define MOMENTS_GLSL
// The formats of the moment maps and the depth-bounds (min/max) pyramid.
//
// Moment level 0 has half the shadow map's resolution, which the Gaussian prefilter permits. Depth-bounds
// level 0 has one texel for each 4 x 4 depths, stored as (max, 1 - min) and rounded up to 16 bits, so that
// one max() merges both. The pyramid's levels are stacked vertically in one image.

#include "shaders/lib/cascades.glsl"

// The EVSM exponent: the largest whose squared warp fits a 32-bit float (Lauritzen and McCool 2008). The
// positive warp limits light bleeding from surfaces far behind a receiver, and the negative warp that from
// casters far apart.
const float WARP_EXPONENT = 80.0;

// Filters with a smaller radius, in texels, sample the shadow map instead of the moments.
const float MIN_MOMENT_RADIUS = 1.5;

vec2 warp_depth(float depth)
{
    if (has_shadow_flag(SHADOW_FLAG_CLASSIC_MOMENTS))
        return vec2(depth - 0.5);
    float positive_warp = exp(WARP_EXPONENT * (depth - 0.5));
    return vec2(positive_warp, -1.0 / positive_warp);
}

vec4 compute_moments(float depth)
{
    vec2 warped = warp_depth(clamp(depth, 0.0, 1.0));
    return vec4(warped, warped * warped);
}

bool has_moments(Cascade cascade)
{
    return cascade.max_filter_radius * sqrt(cascade.scale.x * cascade.scale.y) > MIN_MOMENT_RADIUS;
}

int get_moment_level_count() { return min(findMSB(u_shadow.map_resolution) & ~1, MAX_MOMENT_LEVELS); }

// Returns the first image row of a depth-bounds level. Level n has the size of moment level n + 1.
int get_depth_bounds_row(int level)
{
    int row_count = int(u_shadow.map_resolution) / 2;
    return row_count - (row_count >> level);
}

#endif
