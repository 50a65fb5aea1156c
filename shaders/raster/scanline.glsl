#ifndef SCANLINE_GLSL
#define SCANLINE_GLSL
// Scanline rasterization. Only the covered span of each row or column is traversed, so a sliver's cost is
// proportional to its pixels. A lane group shares the scanlines: each thread takes every `stride`th, starting
// at `lane`.

#define WRITES_MAPS
#include "shaders/lib/shadow_maps.glsl"
#include "shaders/raster/alpha_test.glsl"
#include "shaders/raster/ground_peeling.glsl"

#if ATOMIC_64
layout(std430, binding = STORAGE_VISIBILITY) buffer VisibilityBlock { uint64_t visibility[]; };
#else
layout(std430, binding = STORAGE_VISIBILITY) buffer VisibilityBlock { uvec2 visibility[]; };
#endif

// Returns the render-target index of `position`, which is relative to the box's origin.
int get_target_index(Triangle triangle, ivec2 position)
{
    ivec2 pixel = get_box_origin(triangle) + position;
    return CASTERS != 0 ? get_map_index(pixel, int(get_triangle_view(triangle)))
                        : pixel.y * int(u_camera.width) + pixel.x;
}

// Depth test and write. The greater id wins a depth tie, so the result does not depend on thread order.
void write_pixel(Triangle triangle, int index, float depth, bool is_covered)
{
    uint depth_bits = floatBitsToUint(min(depth, triangle.max_depth));
    if (!(is_covered && depth > 0.0 && (CASTERS != 0 || depth <= 1.0)))
        return;
#if PEELS_GROUND && !CASTERS
    if (fails_ground_test(triangle.id, ivec2(index % int(u_camera.width), index / int(u_camera.width)),
                          depth))
        return;
#endif
#if CASTERS
    atomicMax(map_depth_bits[index], depth_bits);
#elif ATOMIC_64
    atomicMax(visibility[index], packUint2x32(uvec2(triangle.id, depth_bits)));
#else
    // Sweep 0 resolves depth and resets the id wherever depth changes. Sweep 1 writes the ids at that depth.
    if (sweep_index == 0u) {
        if (atomicMax(visibility[index].y, depth_bits) < depth_bits)
            visibility[index].x = 0u;
    } else if (visibility[index].y == depth_bits) {
        atomicMax(visibility[index].x, triangle.id);
    }
#endif
}

// Returns a scanline's first covered pixel and an upper bound on its last, within `limits`. The edge
// functions equal `edge_values` at pixel 0 and change by `edge_steps` for each pixel.
vec2 compute_covered_span(vec3 edge_values, vec3 edge_steps, ivec2 limits)
{
    // Find each edge's zero crossing. An edge parallel to the scanline counts as entering, with a crossing of
    // very large magnitude, so that it accepts or rejects the whole scanline.
    bvec3 is_entering = greaterThanEqual(edge_steps, vec3(0));
    vec3 zero_crossings =
        edge_values * (-1.0 / mix(min(edge_steps, -1e-20), max(edge_steps, 1e-20), is_entering));

    // The span runs from the last entering edge to the first exiting edge.
    float last_entry = get_max_component(mix(vec3(0), zero_crossings, is_entering));
    float span_start = ceil(clamp(last_entry, float(limits.x), 16384.0));
    float first_exit = get_min_component(mix(zero_crossings, vec3(HUGE), is_entering));
    return vec2(span_start, min(first_exit, float(limits.y)));
}

// Rasterizes an inclusive range of `rows` in one column; for large opaque triangles.
void rasterize_column(Triangle triangle, int x, ivec2 rows)
{
    vec4 plane_values = fma(triangle.x, vec4(x), triangle.constant);
    vec2 span = compute_covered_span(plane_values.xyz, triangle.y.xyz, rows);
    // Long spans all start at the top row, so that the lane group's writes coalesce.
    float y = span.y - span.x > 6.0 ? float(rows.x) : span.x;
    for (int index = get_target_index(triangle, ivec2(x, y)); y <= span.y; y++, index += get_view_size().x)
        write_pixel(triangle, index, fma(triangle.y.w, y, plane_values.w), y >= span.x);
}

// Alpha modes: no test, the 1-bit alpha mask, or the texture.
#define ALPHA_MODE_OPAQUE 0
#define ALPHA_MODE_MASK 1
#define ALPHA_MODE_TEXTURE 2

// Pixels of a row that a thread processes in one iteration, at most 4. Their fetches overlap in time.
#define OPAQUE_RUN_LENGTH 2
#define ALPHA_MASK_RUN_LENGTH 4

int get_run_length(int alpha_mode)
{
    return alpha_mode == ALPHA_MODE_MASK     ? ALPHA_MASK_RUN_LENGTH
           : alpha_mode == ALPHA_MODE_OPAQUE ? OPAQUE_RUN_LENGTH
                                             : 1;
}

bool passes_alpha_test(Triangle triangle, AlphaTest alpha_test, int alpha_mode, float x, float y)
{
    return alpha_mode == ALPHA_MODE_OPAQUE ||
           (alpha_mode == ALPHA_MODE_MASK ? passes_alpha_mask(triangle, alpha_test, x, y)
                                          : passes_texture_alpha(triangle, alpha_test, x, y));
}

// Rasterizes one run from `position` to the right, clipped at `last_column`.
void rasterize_run(Triangle triangle, AlphaTest alpha_test, int alpha_mode, ivec2 position, float last_column)
{
    vec4 x = float(position.x) + vec4(0, 1, 2, 3);
    float y = float(position.y);
    bvec4 is_covered = bvec4(passes_alpha_test(triangle, alpha_test, alpha_mode, x.x, y),
                             passes_alpha_test(triangle, alpha_test, alpha_mode, x.y, y),
                             passes_alpha_test(triangle, alpha_test, alpha_mode, x.z, y),
                             passes_alpha_test(triangle, alpha_test, alpha_mode, x.w, y));
    vec4 depths = fma(triangle.x.wwww, x, vec4(fma(triangle.y.w, y, triangle.constant.w)));
    for (int i = 0; i < get_run_length(alpha_mode); i++)
        write_pixel(triangle, get_target_index(triangle, position) + i, depths[i],
                    is_covered[i] && x[i] <= last_column);
}

// One flattened loop iterates over rows and runs, so that threads do not diverge on row length.
void rasterize_runs(Triangle triangle, AlphaTest alpha_test, int alpha_mode, ivec2 rect_min, ivec2 rect_max,
                    int lane, int stride)
{
    for (ivec2 position = ivec2(0, rect_min.y + lane); position.y <= rect_max.y;) {
        vec2 span = compute_covered_span(fma(triangle.y.xyz, vec3(position.y), triangle.constant.xyz),
                                         triangle.x.xyz, ivec2(rect_min.x, rect_max.x));
        position.x = max(position.x, int(span.x));
        rasterize_run(triangle, alpha_test, alpha_mode, position, span.y);

        // Advance to the next run, or to this thread's next row at the end of the span.
        position.x += get_run_length(alpha_mode);
        position = float(position.x) <= span.y ? position : ivec2(0, position.y + stride);
    }
}

// Rasterizes by rows; for narrow or alpha-tested triangles. The constant alpha mode specializes each loop.
void rasterize_rows(Triangle triangle, AlphaTest alpha_test, ivec2 rect_min, ivec2 rect_max, int lane,
                    int stride)
{
    if (!is_alpha_tested(triangle))
        rasterize_runs(triangle, alpha_test, ALPHA_MODE_OPAQUE, rect_min, rect_max, lane, stride);
    else if (alpha_test.mask_size != 0u)
        rasterize_runs(triangle, alpha_test, ALPHA_MODE_MASK, rect_min, rect_max, lane, stride);
    else
        rasterize_runs(triangle, alpha_test, ALPHA_MODE_TEXTURE, rect_min, rect_max, lane, stride);
}

#endif
