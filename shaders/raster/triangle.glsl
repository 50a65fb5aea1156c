#ifndef TRIANGLE_GLSL
#define TRIANGLE_GLSL
// The result of the compute rasterizer's triangle setup, for one view.

#include "shaders/lib/hiz.glsl"
#include "shaders/lib/views.glsl"

// Without 64-bit atomics a phase has two sweeps: 0 writes depths, and 1 the ids of the nearest triangles.
layout(location = 0) uniform uint cull_phase;
layout(location = 1) uniform uint sweep_index;

#define WIDE_TILE_SHIFT 6
#define WIDE_TILE_SIZE (1 << WIDE_TILE_SHIFT)

// Has no arrays, because NVIDIA's compiler would spill them from registers.
struct Triangle {
    // Four plane equations in pixels from the bounding box's origin. Components xyz are the edge functions,
    // which are non-negative inside; w is depth. Edge i is opposite vertex i and proportional to its
    // barycentric coordinate.
    vec4 x, y, constant;
    uint box_origin; // x | y << 16
    uint extent;     // max column | max row << 14 | view << 28 | alpha-tested << 31
    uint id;
    float max_depth;
};

ivec2 get_box_origin(Triangle triangle)
{
    return ivec2(triangle.box_origin & 0xffffu, triangle.box_origin >> 16);
}
ivec2 get_box_max(Triangle triangle)
{
    return ivec2(triangle.extent & 0x3fffu, (triangle.extent >> 14) & 0x3fffu);
}
uint get_triangle_view(Triangle triangle) { return (triangle.extent >> 28) & 7u; }
bool is_alpha_tested(Triangle triangle) { return HAS_ALPHA_TEST != 0 && int(triangle.extent) < 0; }

// Returns the plane that interpolates per-vertex `values`, multiplied by the sum of the edge functions.
vec3 make_attribute_plane(Triangle triangle, vec3 values)
{
    return values * mat3(triangle.x.xyz, triangle.y.xyz, triangle.constant.xyz);
}

// Conservative coverage and Hi-Z test of an inclusive rectangle, in pixels from the box's origin.
bool is_rect_visible(Triangle triangle, ivec2 rect_min, ivec2 rect_max)
{
    // Each plane has its maximum at a corner. Reject the rectangle if it is outside any edge.
    vec4 max_values = max(triangle.x * float(rect_min.x), triangle.x * float(rect_max.x)) +
                      max(triangle.y * float(rect_min.y), triangle.y * float(rect_max.y)) + triangle.constant;
    if (get_min_component(max_values.xyz) < 0.0)
        return false;

    // Test the maximum depth against the Hi-Z pyramid, which is not built yet in the occluder phase.
    float max_depth = min(max_values.w, triangle.max_depth);
    rect_min += get_box_origin(triangle);
    rect_max += get_box_origin(triangle);
#if CASTERS
    ivec2 margin = ivec2(get_filter_margin(cascade_set.cascades[get_triangle_view(triangle)]));
    return has_shadow_flag(SHADOW_FLAG_FULL_MAPS) ||
           passes_hiz_test(get_triangle_view(triangle), max(rect_min - margin, 0),
                           min(rect_max + margin, get_view_size() - 1), max_depth);
#else
    return cull_phase == CULL_PHASE_OCCLUDERS || passes_hiz_test(0u, rect_min, rect_max, max_depth);
#endif
}

#endif
