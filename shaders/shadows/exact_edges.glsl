#ifndef EXACT_EDGES_GLSL
#define EXACT_EDGES_GLSL
// Exact visibility of the sun's disc from the triangles in a cell of the caster grid, with occlusion bit
// masks (Schwarz and Stamminger 2007). Each of 64 bits is a point on the disc. The plane through the receiver
// and a triangle's edge cuts the disc in a line, and a table gives the points on one side of it. A triangle
// occludes the intersection of its three masks.

#include "shaders/shadows/grid.glsl"
#include "shaders/shadows/lookup.glsl"

layout(binding = TEXTURE_DISC_MASKS) uniform usamplerBuffer disc_masks;

// Quantizing the lines can leave this many points uncovered where triangles share a vertex.
const int MAX_CRACK_POINTS = 2;
const float MIN_RELATIVE_VOLUME = 2.4e-7; // four times the unit roundoff of a float
// From this penumbra radius in texels, the moments give the gradient, which 64 points would show as bands.
// They may deviate from the points by MAX_FILTER_DEVIATION, which excludes light bleeding and false
// penumbras.
const float MIN_FILTERED_RADIUS = 4.0;
const float MAX_FILTER_DEVIATION = 0.016;
// Without SHADOW_FLAG_FILTER_ALL_EDGES, the widening equals the penumbra where that is this fraction of the
// footprint. It vanishes quadratically for narrower ones, and is at most MAX_WIDENING penumbras.
const float MIN_WIDENED_PENUMBRA = 0.2;
const float MAX_WIDENING = 3.0;

// The rays from a receiver to the sun's disc.
struct ShadowCone {
    vec3 origin;    // in light space
    mat2 footprint; // the antialiasing filter's two semi-axes, in light-space metres
    float footprint_radius;
    float max_slope; // antialiasing widens the cone by at most this tangent
    bool filters_all_edges;
};

// For the plane through the cone's origin and an edge from `p` to `q`, which are relative to that origin:
// returns its normal, and in w the magnitude of normal.z at which it stops cutting the disc. Swapping `p` and
// `q` negates the normal exactly, so adjacent triangles get complementary masks.
vec4 make_edge_plane(ShadowCone cone, vec3 p, vec3 q)
{
    precise vec3 normal = p.yzx * q.zxy - p.zxy * q.yzx;
    vec2 footprint_offsets = vec2(q.y - p.y, p.x - q.x) * cone.footprint;
    float tilt_squared = dot(normal.xy, normal.xy),
          footprint_squared = dot(footprint_offsets, footprint_offsets);
    float penumbra_squared = u_shadow.sun_tangent * u_shadow.sun_tangent * tilt_squared;
    float max_widening_squared = cone.max_slope * cone.max_slope * tilt_squared;
    if (!cone.filters_all_edges)
        max_widening_squared =
            min(max_widening_squared,
                penumbra_squared *
                    min(penumbra_squared /
                            (MIN_WIDENED_PENUMBRA * MIN_WIDENED_PENUMBRA * footprint_squared + 1e-37),
                        MAX_WIDENING * MAX_WIDENING));
    return vec4(normal, sqrt(penumbra_squared + min(footprint_squared, max_widening_squared)));
}

// Returns the points on the positive side of the plane. The table has only normals with y >= 0.
uvec2 load_half_plane_mask(vec4 plane)
{
    if (plane.z >= plane.w)
        return uvec2(~0u);
    bool is_flipped = plane.y < 0.0 || (plane.y == 0.0 && plane.x < 0.0);
    vec2 coordinates =
        (is_flipped ? -0.5 : 0.5) * plane.xz / vec2(abs(plane.x) + abs(plane.y), plane.w) + 0.5;
    const ivec2 TABLE_SIZE = ivec2(DISC_MASK_ANGLES, DISC_MASK_OFFSETS);
    ivec2 entry = clamp(ivec2(coordinates * vec2(TABLE_SIZE)), ivec2(0), TABLE_SIZE - 1);
    uvec2 mask = texelFetch(disc_masks, entry.x * DISC_MASK_OFFSETS + entry.y).xy;
    return is_flipped ? ~mask : mask;
}

// A conservative test, at a quarter of the cost of compute_occlusion_mask.
bool can_intersect_cone(ShadowCone cone, GridTriangle triangle)
{
    vec3 x = vec3(triangle.a.x, triangle.b.x, triangle.c.x) - cone.origin.x,
         y = vec3(triangle.a.y, triangle.b.y, triangle.c.y) - cone.origin.y,
         z = vec3(triangle.a.z, triangle.b.z, triangle.c.z) - cone.origin.z;
    vec3 edge_values = x.yzx * y.zxy - y.yzx * x.zxy;
    float max_z = get_max_component(z), radius = u_shadow.sun_tangent * max_z + cone.footprint_radius;
    // Most listed triangles lie in the receiver's own plane, which passes below the cone's apex.
    bool is_below = dot(edge_values, z) < 0.0 && triangle.flatness > cone.max_slope + u_shadow.sun_tangent;
    return max_z > 0.0 && !is_below &&
           get_min_component(edge_values) + radius * triangle.max_edge_length >= 0.0;
}

// Returns the node at `link`, whose triangle is NO_INDEX at the end of a list.
uvec2 follow_link(uint link) { return load_grid_node(max(link, 1u) - 1u) | (link == 0u ? NO_INDEX : 0u); }

// Advances `node` past the first triangle that can intersect the cone, and returns its index or NO_INDEX.
// This loop is apart from the full test, so that the threads of a warp run that test together.
uint find_next_triangle(ShadowCone cone, inout uvec2 node)
{
    uint triangle_index = NO_INDEX;
    while (node.y != NO_INDEX && triangle_index == NO_INDEX) {
        uvec2 next_node = follow_link(node.x); // overlaps the triangle's loads in time
        triangle_index = can_intersect_cone(cone, load_grid_triangle(node.y)) ? node.y : triangle_index;
        node = next_node;
    }
    return triangle_index;
}

// Returns the points that the triangle occludes. If there are any, lowers `caster_distance` to that of its
// highest vertex.
uvec2 compute_occlusion_mask(ShadowCone cone, GridTriangle triangle, inout float caster_distance)
{
    vec3 a = triangle.a - cone.origin, b = triangle.b - cone.origin, c = triangle.c - cone.origin;
    vec4 ab = make_edge_plane(cone, a, b), bc = make_edge_plane(cone, b, c), ca = make_edge_plane(cone, c, a);

    // Orient the planes so that the triangle's solid angle is on their positive sides.
    vec3 first_edge = triangle.b - triangle.a, second_edge = triangle.c - triangle.a;
    vec3 first_products = first_edge.yzx * second_edge.zxy,
         second_products = first_edge.zxy * second_edge.yzx;
    float volume = dot(first_products - second_products, a);
    // Below this the sign is rounding error, which would let a sliver in the receiver's plane occlude it.
    float min_volume = MIN_RELATIVE_VOLUME * dot(abs(first_products) + abs(second_products), abs(a));
    vec4 orientation = vec4(vec3(volume < 0.0 ? -1.0 : 1.0), 1);
    ab *= orientation, bc *= orientation, ca *= orientation;
    float max_z = max(max(a.z, b.z), c.z);
    if (min(min(ab.z + ab.w, bc.z + bc.w), ca.z + ca.w) < 0.0 || max_z <= 0.0 || abs(volume) <= min_volume)
        return uvec2(0);
    caster_distance = min(caster_distance, max_z);
    return load_half_plane_mask(ab) & load_half_plane_mask(bc) & load_half_plane_mask(ca);
}

ShadowCone make_shadow_cone(Receiver receiver, Cascade cascade)
{
    // Limit the footprint to the margin that the triangles were binned with.
    mat2 footprint = mat2(compute_position_derivatives(receiver)) * u_shadow.edge_filter_radius;
    vec2 extent =
        sqrt(footprint[0] * footprint[0] + footprint[1] * footprint[1]) * get_cells_per_meter(cascade);
    footprint *= MAX_FOOTPRINT_CELLS / max(get_max_component(extent), MAX_FOOTPRINT_CELLS);

    // The widened cone must stay above the receiver's plane.
    vec3 normal = transform_to_light(receiver.normal);
    float max_slope = min(1.0, 0.7 * normal.z / max(length(normal.xy), 1e-3));
    return ShadowCone(get_shadow_ray_origin(receiver), footprint, length(vec4(footprint[0], footprint[1])),
                      max_slope, has_shadow_flag(SHADOW_FLAG_FILTER_ALL_EDGES));
}

// Returns the lower and upper bounds on the visibility, given the `visible` points of the disc. They differ
// only in wide penumbras, and where the grid lacks casters.
vec2 convert_points_to_bounds(uvec2 visible, float caster_distance, bool lacks_casters, Cascade cascade)
{
    int point_count = bitCount(visible.x) + bitCount(visible.y);
    float visibility = point_count > MAX_CRACK_POINTS ? float(point_count) / 64.0 : 0.0;

    float radius_texels = caster_distance * u_shadow.sun_tangent * min(cascade.scale.x, cascade.scale.y);
    float tolerance = 4.0 * visibility * (1.0 - visibility) * MAX_FILTER_DEVIATION *
                      smoothstep(MIN_FILTERED_RADIUS, 2.0 * MIN_FILTERED_RADIUS, radius_texels);
    return vec2(lacks_casters ? 0.0 : visibility - tolerance, visibility + tolerance);
}

// Returns the bounds that the cell's triangles give on the visibility, in xy and zw. With DUAL_SHADOW_MASK,
// zw are those without SHADOW_FLAG_FILTER_ALL_EDGES.
vec4 compute_visibility_bounds(Receiver receiver, uint cell_index)
{
    uvec2 node = follow_link(load_grid_word(get_cell_word(GRID_CELL_FIRST_NODE, cell_index)));
    uint block_index = cell_index / 16u;
    bool is_relisted =
        grid.needs_second_attempt != 0u &&
        (load_grid_word(get_block_word(GRID_BLOCK_RELISTED_CELLS, block_index)) >> cell_index % 16u & 1u) !=
            0u;
    if (is_relisted &&
        (grid.has_overflow[GRID_ATTEMPT_UNDILATED] != 0u ||
         load_grid_word(get_cell_word(GRID_CELL_TRIANGLE_COUNT, cell_index)) > MAX_CELL_TRIANGLES))
        return vec4(0, 1, 0, 1);

    Cascade cascade = cascade_set.cascades[cell_index >> 2 * findMSB(u_shadow.grid_resolution)];
    ShadowCone cone = make_shadow_cone(receiver, cascade);
    bool lacks_casters =
        is_relisted ||
        (HAS_ALPHA_TEST != 0 && ~load_grid_word(get_block_word(GRID_BLOCK_ALPHA_DEPTH, block_index)) <
                                    floatBitsToUint(get_grid_depth(cascade, cone.origin.z)));
    uvec4 visible = uvec4(uvec2(~0u), uvec2(DUAL_SHADOW_MASK != 0 ? ~0u : 0u));
    vec2 caster_distances = vec2(HUGE);
    // As do-while loops, this and that of find_next_triangle give wrong results in Mesa 22.3's llvmpipe.
    while (node.y != NO_INDEX && visible != uvec4(0)) {
        uint triangle_index = find_next_triangle(cone, node);
        if (triangle_index == NO_INDEX)
            break;
        GridTriangle triangle = load_grid_triangle(triangle_index);
        visible.xy &= ~compute_occlusion_mask(cone, triangle, caster_distances.x);
#if DUAL_SHADOW_MASK
        ShadowCone value_cone = cone;
        value_cone.filters_all_edges = false;
        visible.zw &= ~compute_occlusion_mask(value_cone, triangle, caster_distances.y);
#endif
    }
    vec2 bounds = convert_points_to_bounds(visible.xy, caster_distances.x, lacks_casters, cascade);
    return vec4(bounds, DUAL_SHADOW_MASK != 0
                            ? convert_points_to_bounds(visible.zw, caster_distances.y, lacks_casters, cascade)
                            : bounds);
}

#endif
