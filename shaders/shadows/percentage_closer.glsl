#ifndef PERCENTAGE_CLOSER_GLSL
#define PERCENTAGE_CLOSER_GLSL
// Percentage-closer filtering (PCF; Reeves et al. 1987) with receiver-plane depth bias.

#include "shaders/shadows/lookup.glsl"

// Tent kernel of `radius` texels; radius 1 is bilinear.
float filter_percentage_closer(ShadowLookup lookup, float radius)
{
    int gathers_per_side = int(ceil(radius));
    ivec2 anchor = clamp_gather_anchor(lookup.position.xy + 0.5, gathers_per_side);
    vec2 sums = vec2(0);
    for (int i = 0; i < gathers_per_side * gathers_per_side; i++) {
        ivec2 offset = 2 * ivec2(i % gathers_per_side, i / gathers_per_side) - gathers_per_side + 1;
        vec2 center = vec2(anchor + offset) - lookup.position.xy;
        vec4 x = center.x + vec4(-0.5, 0.5, 0.5, -0.5), y = center.y + vec4(0.5, 0.5, -0.5, -0.5);
        vec4 depths = gather_map_depths(anchor, offset, lookup.layer);
        vec4 weights = max(radius - abs(x), 0.0) * max(radius - abs(y), 0.0);
        sums +=
            vec2(dot(weights, step(depths, get_occlusion_thresholds(lookup, x, y))), dot(weights, vec4(1)));
    }
    return sums.y > 0.0 ? sums.x / sums.y : 1.0;
}

// The default is bilinear, which is the most accurate. The fixed filter is a tent with variance blur_sigma^2.
float filter_percentage_closer(ShadowLookup lookup)
{
    return filter_percentage_closer(
        lookup, has_shadow_flag(SHADOW_FLAG_FIXED_FILTER) ? min(sqrt(6.0) * u_shadow.blur_sigma, 16.0) : 1.0);
}

#endif
