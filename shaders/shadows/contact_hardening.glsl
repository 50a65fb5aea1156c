#ifndef CONTACT_HARDENING_GLSL
#define CONTACT_HARDENING_GLSL
// Contact-hardening shadows, as in PCSS: a blocker search, then a filter with the penumbra's radius, which is
// the blocker distance times the tangent of the sun's angular radius. Radii are in metres, so that they match
// across cascades.

#include "shaders/shadows/variance.glsl"

layout(binding = TEXTURE_DEPTH_BOUNDS) uniform sampler2DArray depth_bounds_maps;

// In place of a radius: every texel within the receiver's penumbra is a blocker.
const float UMBRA = -1.0;

// Returns the penumbra radius, in metres, of a blocker at `blocker_depth`. It is limited at grazing angles,
// where the receiver's plane would otherwise rise above the blocker within the filter.
float compute_penumbra_radius(ShadowLookup lookup, float blocker_depth)
{
    float depth_difference = blocker_depth - lookup.position.z;
    float cone_tangent = min(u_shadow.sun_tangent, 0.3 / max(lookup.steepness, 1.0));
    return depth_difference * (cone_tangent / lookup.cascade.scale.z);
}

// Returns the finest depth-bounds level whose cells are at least `cell_size` texels wide.
int select_depth_bounds_level(float cell_size)
{
    return clamp(int(ceil(log2(max(cell_size, 1.0)))) - 2, 0, get_moment_level_count() - 2);
}

// Returns (max depth, 1 - min depth).
vec2 load_depth_bounds(ShadowLookup lookup, int level, vec2 cell)
{
    ivec2 texel = clamp(ivec2(cell), 0, (int(u_shadow.map_resolution) >> (level + 2)) - 1);
    return texelFetch(depth_bounds_maps, ivec3(texel.x, texel.y + get_depth_bounds_row(level), lookup.layer),
                      0)
        .xy;
}

// Returns the depth above which a texel occludes the receiver, wherever it is among the adjacent texels.
float get_umbra_threshold(ShadowLookup lookup)
{
    return lookup.biased_depth +
           2.0 * (abs(lookup.slope.x) + abs(lookup.slope.y) + get_max_component(lookup.corner_slope));
}

bool is_wide_penumbra(ShadowLookup lookup, float radius)
{
    return radius * get_max_component(lookup.cascade.scale.xy) > MIN_MOMENT_RADIUS;
}

// Hierarchical blocker search. Returns a bound on the largest penumbra radius that covers the receiver, or
// UMBRA if every texel in the search radius is a blocker. A blocker contributes only within its own penumbra
// radius, so each level reduces the search radius of the next.
float search_blockers(ShadowLookup lookup)
{
    float texels_per_meter = get_max_component(lookup.cascade.scale.xy);
    float radius = has_moments(lookup.cascade) ? lookup.max_filter_radius : 0.0;
    if (!is_wide_penumbra(lookup, radius))
        return radius;
    int iteration = 0, level, next_level = select_depth_bounds_level(2.0 * radius * texels_per_meter);
    do {
        // The 2 x 2 cells that contain the search radius bound the blocker depths.
        level = next_level;
        vec2 cell = floor(lookup.position.xy / float(4 << level) - 0.5);
        vec2 bounds = max(
            max(load_depth_bounds(lookup, level, cell), load_depth_bounds(lookup, level, cell + vec2(1, 0))),
            max(load_depth_bounds(lookup, level, cell + vec2(0, 1)),
                load_depth_bounds(lookup, level, cell + 1.0)));

        // If even the minimum depth occludes, the receiver is in the umbra. Otherwise the maximum depth
        // bounds the radius.
        radius = 1.0 - bounds.y > get_umbra_threshold(lookup)
                     ? UMBRA
                     : clamp(compute_penumbra_radius(lookup, bounds.x), 0.0, radius);
        next_level = select_depth_bounds_level(2.0 * radius * texels_per_meter);
    } while (++iteration < 3 && next_level != level && is_wide_penumbra(lookup, radius));
    return radius;
}

// Refines a wide `radius` of search_blockers over 4 x 4 smaller cells, and returns 0 for a narrow one.
float refine_blocker_search(ShadowLookup lookup, float radius)
{
    bool is_wide = is_wide_penumbra(lookup, radius);
    int level = select_depth_bounds_level(radius * get_max_component(lookup.cascade.scale.xy) / 1.5);
    float cell_size = float(4 << level), max_penumbra = 0.0, min_depth_complement = 0.0;
    vec2 position = lookup.position.xy / cell_size, first_cell = floor(position - 1.5),
         cell_meters = cell_size / lookup.cascade.scale.xy;

    // Distances in metres from the receiver to the nearest edge of each column and row of cells.
    vec4 distances_x =
        max(abs(first_cell.x + vec4(0.5, 1.5, 2.5, 3.5) - position.x) - 0.5, 0.0) * cell_meters.x;
    for (int row = 0; row < (is_wide ? 4 : 0); row++) {
        float y = first_cell.y + float(row),
              distance_y = max(abs(y + 0.5 - position.y) - 0.5, 0.0) * cell_meters.y;
        vec4 distances_squared = distances_x * distances_x + distance_y * distance_y;
        for (int i = 0; i < 4; i++) {
            vec2 bounds = load_depth_bounds(lookup, level, vec2(first_cell.x + float(i), y));
            float cell_penumbra = compute_penumbra_radius(lookup, bounds.x);
            // A cell contributes its penumbra within 1.1 times that radius, and its minimum depth within 1.3
            // times the search radius. The distances are compared squared.
            max_penumbra = cell_penumbra * cell_penumbra > distances_squared[i] / 1.21
                               ? max(max_penumbra, cell_penumbra)
                               : max_penumbra;
            min_depth_complement = distances_squared[i] < 1.69 * radius * radius
                                       ? max(min_depth_complement, bounds.y)
                                       : min_depth_complement;
        }
    }
    return is_wide && 1.0 - min_depth_complement > get_umbra_threshold(lookup) ? UMBRA
                                                                               : min(max_penumbra, radius);
}

// The depth tests of the 4 x 4 texels around a receiver.
struct Neighborhood {
    vec4 x, y;               // offsets of the columns and rows from the receiver, in texels
    uint blocker_mask;       // one bit for each texel that occludes the receiver, row-major
    float max_blocker_depth; // 0 if there is no blocker
};

const uint ALL_BLOCKERS = 0xffffu;
const uvec4 COLUMN_BITS = uvec4(1, 2, 4, 8);

Neighborhood gather_neighborhood(ShadowLookup lookup)
{
    ivec2 anchor = clamp_gather_anchor(lookup.position.xy + 0.5, 2);
    vec2 center = vec2(anchor) - lookup.position.xy;
    const vec4 OFFSETS = vec4(-1.5, -0.5, 0.5, 1.5);
    Neighborhood neighbors = Neighborhood(center.x + OFFSETS, center.y + OFFSETS, 0u, 0.0);

    // Two gathers load two rows. Each texel is tested against the receiver's plane at its offset.
    for (int first_row = 0; first_row < 4; first_row += 2) {
        vec4 left = gather_map_depths(anchor, ivec2(-1, first_row - 1), lookup.layer);
        vec4 right = gather_map_depths(anchor, ivec2(1, first_row - 1), lookup.layer);
        for (int row = first_row; row < first_row + 2; row++) {
            vec4 depths = row == first_row ? vec4(left.wz, right.wz) : vec4(left.xy, right.xy);
            bvec4 is_blocker =
                greaterThan(depths, get_occlusion_thresholds(lookup, neighbors.x, vec4(neighbors.y[row])));
            uvec4 bits = mix(uvec4(0), COLUMN_BITS << (4 * row), is_blocker);
            neighbors.blocker_mask |= bits.x | bits.y | bits.z | bits.w;
            neighbors.max_blocker_depth =
                max(neighbors.max_blocker_depth, get_max_component(mix(vec4(0), depths, is_blocker)));
        }
    }
    return neighbors;
}

// Lower limits on a shadow edge's standard deviation, for antialiasing.
const float MIN_SIGMA_TEXELS = 0.2;
const float MIN_SIGMA_PIXELS = 0.5;

// Filters penumbras of one or two texels, which moment level 0 would overblur. A Gaussian over the
// neighborhood reconstructs the edge at sub-texel precision; the edge is then sharpened to the penumbra's
// width.
float filter_narrow_penumbra(ShadowLookup lookup, Neighborhood neighbors, float radius)
{
    // A disc of radius r has the same edge slope as a Gaussian with sigma 0.63 r.
    vec2 penumbra_sigma = 0.63 * radius * lookup.cascade.scale.xy;
    // Antialias over the pixel footprint, except for blockers within a few pixels (such as ledges), whose
    // thin shadows would be smeared.
    float blocker_distance_pixels =
        (neighbors.max_blocker_depth - lookup.position.z) / lookup.cascade.scale.z / lookup.pixel_size;
    mat2 pixel_sigma = MIN_SIGMA_PIXELS * smoothstep(10.0, 40.0, blocker_distance_pixels) * lookup.footprint;

    // The kernel's variance is the larger of the two, less the 1/12 of a texel's box filter.
    vec2 variance = max(penumbra_sigma * penumbra_sigma,
                        pixel_sigma[0] * pixel_sigma[0] + pixel_sigma[1] * pixel_sigma[1]);
    variance = clamp(variance - 1.0 / 12.0, 0.25, 0.8);

    // Separable Gaussian weights, offset to reach zero at two texels.
    vec4 weights_x = max(exp(-0.5 * neighbors.x * neighbors.x / variance.x) - exp(-2.0 / variance.x), 0.0);
    vec4 weights_y = max(exp(-0.5 * neighbors.y * neighbors.y / variance.y) - exp(-2.0 / variance.y), 0.0);

    // Sum (weight, weight * x, weight * y) over all texels and over the unoccluded ones.
    vec3 total_sums = vec3(0), lit_sums = vec3(0);
    for (int row = 0; row < 4; row++) {
        vec4 weights = weights_x * weights_y[row], y = vec4(neighbors.y[row]);
        // Downweight texels where the receiver's plane is above the blockers and hides them in the map.
        bvec4 hides_blockers =
            greaterThan(get_occlusion_thresholds(lookup, neighbors.x, y), vec4(neighbors.max_blocker_depth));
        weights *= mix(vec4(1), vec4(0.1), hides_blockers);
        mat3x4 terms = mat3x4(vec4(1), neighbors.x, y);
        total_sums += weights * terms;
        bvec4 is_lit = equal(neighbors.blocker_mask & (COLUMN_BITS << (4 * row)), uvec4(0));
        lit_sums += mix(vec4(0), weights, is_lit) * terms;
    }
    float visibility = lit_sums.x / max(total_sums.x, 1e-20);

    // The gradient of the filtered visibility gives the edge's normal.
    vec2 gradient = (lit_sums.yz - visibility * total_sums.yz) / variance;
    vec2 edge_normal = normalize(gradient + 1e-9);

    // Sharpen about 0.5 by the ratio of the kernel's sigma to the target sigma, both along the normal.
    float target_sigma =
        max(max(length(penumbra_sigma * edge_normal), length(edge_normal * pixel_sigma)), MIN_SIGMA_TEXELS);
    float kernel_sigma = sqrt(dot(variance, edge_normal * edge_normal) + 1.0 / 12.0);
    float gain = kernel_sigma / target_sigma;
    return clamp(0.5 + (visibility - 0.5) * max(gain, 1.0), 0.0, 1.0);
}

float filter_contact_hardening(ShadowLookup lookup)
{
    float radius = refine_blocker_search(lookup, search_blockers(lookup));
    if (radius == UMBRA)
        return 0.0;
    Neighborhood neighbors = gather_neighborhood(lookup);
    if (neighbors.blocker_mask == ALL_BLOCKERS && !is_wide_penumbra(lookup, radius))
        return 0.0;

    // The adjacent texels refine the estimate.
    float local_radius = compute_penumbra_radius(lookup, neighbors.max_blocker_depth);
    radius = min(max(radius, local_radius), lookup.cascade.max_filter_radius);

    // Blend from the narrow filter to the moments over one texel of radius.
    vec2 radius_texels = radius * lookup.cascade.scale.xy;
    float moments_weight =
        smoothstep(MIN_MOMENT_RADIUS, MIN_MOMENT_RADIUS + 1.0, sqrt(radius_texels.x * radius_texels.y));
    // A local blocker much nearer than the one that set the radius keeps its sharper shadow.
    float contact_weight =
        neighbors.blocker_mask != 0u ? 1.0 - smoothstep(0.45 * radius, 0.7 * radius, local_radius) : 0.0;

    // The narrow filter is needed only on an edge, and only if it contributes.
    float visibility = neighbors.blocker_mask == ALL_BLOCKERS ? 0.0 : 1.0;
    if (neighbors.blocker_mask != 0u && neighbors.blocker_mask != ALL_BLOCKERS &&
        (moments_weight < 1.0 || contact_weight > 0.0))
        visibility = filter_narrow_penumbra(lookup, neighbors, local_radius);
    if (moments_weight == 0.0)
        return visibility;
    float soft_visibility =
        filter_variance(lookup, 0.5 * radius_texels); // a disc's standard deviation is half its radius
    return mix(visibility, mix(soft_visibility, min(soft_visibility, visibility), contact_weight),
               moments_weight);
}

#endif
