#ifndef VARIANCE_GLSL
#define VARIANCE_GLSL
// Variance shadow maps (VSM; Donnelly and Lauritzen 2006) with an elliptical filter.

#include "shaders/lib/moments.glsl"
#include "shaders/shadows/lookup.glsl"

layout(binding = TEXTURE_MOMENTS) uniform sampler2DArray moment_maps;

// Standard deviation of a bilinear tap at mip level 0, in shadow-map texels. It doubles with each level.
const float LEVEL_0_SIGMA = 1.15;
// Limit on the sigma that the pixel footprint adds. The cascades' margins assume it.
const float MAX_FOOTPRINT_SIGMA = 8.0;

// The blur of one mip tap varies with an edge's position in the texel. Each tap is therefore limited to these
// fractions of the filter's minor and major sigma; the tap offsets supply the remaining variance.
const vec2 TAP_SIGMA_FRACTIONS = vec2(0.35, 0.09);

// Spiral offsets that, together with their negations, cover a disc with unit variance on each axis.
vec2 get_disc_tap(float pair_index, float pair_count)
{
    float angle = 0.4 + 1.9416 * pair_index;
    return sqrt((4.0 * pair_index + 2.0) / pair_count) * vec2(cos(angle), sin(angle));
}

float sample_chebyshev_bound(ShadowLookup lookup, vec2 offset, float level, float sigma)
{
    vec3 scale = lookup.cascade.scale;
    vec4 moments =
        textureLod(moment_maps,
                   vec3((lookup.position.xy + offset) / float(u_shadow.map_resolution), lookup.layer), level);

    // Evaluate the receiver's plane at the tap, biased by its slope over the tap's width.
    float slope_bias = sigma * (length(lookup.slope) + 0.25 * CORNER_SLOPE * scale.z / min(scale.x, scale.y));
    float depth = lookup.position.z + max(dot(lookup.slope, offset), 0.0) +
                  u_shadow.bias_scale * (slope_bias + lookup.position_epsilon * scale.z);
    vec2 warped_depth = warp_depth(min(depth * lookup.cascade.moment_scale, 1.0));

    // Chebyshev's upper bound on visibility, for both warps.
    vec2 variance = max(moments.zw - moments.xy * moments.xy, 1e-6 * moments.zw + 1e-37);
    vec2 depth_difference = max(moments.xy - warped_depth, 0.0);
    vec2 bound = variance / (variance + depth_difference * depth_difference);
    return min(bound.x, bound.y);
}

// Filters with standard deviation `sigma` on each axis, in texels, convolved with the pixel footprint. The
// anisotropic taps are explicit, so that each is compared with the receiver's plane at its own offset.
float filter_variance(ShadowLookup lookup, vec2 sigma)
{
    // Covariance of the pixel's box footprint, limited to MAX_FOOTPRINT_SIGMA.
    mat2 footprint_covariance = lookup.footprint * transpose(lookup.footprint) / 12.0;
    footprint_covariance *= min(1.0, MAX_FOOTPRINT_SIGMA * MAX_FOOTPRINT_SIGMA /
                                         (footprint_covariance[0][0] + footprint_covariance[1][1] + 1e-9));

    // Add the filter's variance; the eigenvalues and major eigenvector give the ellipse.
    vec2 diagonal = sigma * sigma + vec2(footprint_covariance[0][0], footprint_covariance[1][1]);
    float half_difference = 0.5 * (diagonal.x - diagonal.y),
          eigenvalue_offset = length(vec2(half_difference, footprint_covariance[0][1]));
    vec2 variances = 0.5 * (diagonal.x + diagonal.y) + vec2(eigenvalue_offset, -eigenvalue_offset);
    vec2 major_axis = normalize(
        half_difference >= 0.0 ? vec2(half_difference + eigenvalue_offset + 1e-9, footprint_covariance[0][1])
                               : vec2(footprint_covariance[0][1], eigenvalue_offset - half_difference));

    // Limit the anisotropy, then divide the variance between the mip level and the tap offsets.
    vec2 sigmas = sqrt(max(variances, variances.x / float(u_shadow.anisotropy * u_shadow.anisotropy)));
    float tap_sigma = max(get_max_component(TAP_SIGMA_FRACTIONS * sigmas.yx), LEVEL_0_SIGMA);
    vec2 offset_sigmas = sqrt(max(sigmas * sigmas - tap_sigma * tap_sigma, 0.0));
    mat2 texels_from_disc =
        mat2(offset_sigmas.x * major_axis, offset_sigmas.y * vec2(-major_axis.y, major_axis.x));
    float pair_count =
        offset_sigmas.x > 0.0 ? floor(min(2.0 + 1.5 * offset_sigmas.x / tap_sigma, 12.0)) : 1.0;

    float visibility_sum = 0.0, level = log2(tap_sigma / LEVEL_0_SIGMA);
    for (float pair_index = 0.0; pair_index < pair_count; pair_index++) {
        vec2 offset = texels_from_disc * get_disc_tap(pair_index, pair_count);
        visibility_sum += sample_chebyshev_bound(lookup, offset, level, tap_sigma) +
                          sample_chebyshev_bound(lookup, -offset, level, tap_sigma);
    }

    // Average the taps and apply light-bleeding reduction.
    return clamp((0.5 * visibility_sum / pair_count - u_shadow.bleed_reduction) /
                     (1.0 - u_shadow.bleed_reduction),
                 0.0, 1.0);
}

#endif
