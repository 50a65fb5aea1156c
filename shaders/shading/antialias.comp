// Morphological antialiasing of the shaded image, in the manner of FXAA (Lottes 2009). A pixel on a luma edge
// finds both ends of its step of the staircase, and blends across the edge by the area that the line covers.

#include "shaders/lib/pixel_threads.glsl"

layout(binding = TEXTURE_SHADED_IMAGE) uniform sampler2D shaded_image; // sRGB, with luma in alpha
layout(binding = 0, rgba8) writeonly uniform image2D antialiased_image;

const float MIN_CONTRAST = 0.03, MIN_RELATIVE_CONTRAST = 0.08;
const int MAX_SEARCH_PIXELS = 24;
// How far a pixel that differs from all its neighbours moves towards one of them.
const float MAX_ISOLATED_BLEND = 0.4;

vec4 load_pixel(ivec2 pixel)
{
    return texelFetch(shaded_image, clamp(pixel, ivec2(0), get_band_size() - 1), 0);
}

float load_luma(ivec2 pixel) { return load_pixel(pixel).a; }

// Walks `along` the edge between `pixel` and its neighbour `across`, until their mean luma is `threshold`
// from `edge_luma`. Returns the distance to that end in pixels, and the luma difference there.
vec2 find_edge_end(ivec2 pixel, ivec2 along, ivec2 across, float edge_luma, float threshold)
{
    int distance = 0;
    float difference;
    do {
        distance += 1 + distance / 4;
        ivec2 position = pixel + distance * along;
        difference = 0.5 * (load_luma(position) + load_luma(position + across)) - edge_luma;
    } while (abs(difference) < threshold && distance < MAX_SEARCH_PIXELS);
    return vec2(float(distance) - 0.5, abs(difference) < threshold ? 0.0 : difference);
}

// `sides` has the lumas to the left, right, top and bottom.
vec3 blend_across_edge(ivec2 pixel, vec4 center, vec4 sides, float contrast)
{
    // The edge runs across the axis with the greater second derivative.
    vec4 corners = vec4(load_luma(pixel + ivec2(-1, -1)), load_luma(pixel + ivec2(1, -1)),
                        load_luma(pixel + ivec2(-1, 1)), load_luma(pixel + ivec2(1, 1)));
    vec3 vertical_change = vec3(corners.x + corners.z, sides.z + sides.w, corners.y + corners.w) -
                           2.0 * vec3(sides.x, center.a, sides.y);
    vec3 horizontal_change = vec3(corners.x + corners.y, sides.x + sides.y, corners.z + corners.w) -
                             2.0 * vec3(sides.z, center.a, sides.w);
    bool is_horizontal = dot(abs(vertical_change) - abs(horizontal_change), vec3(1, 2, 1)) >= 0.0;

    // It lies on the side with the greater gradient.
    vec2 gradients = (is_horizontal ? sides.zw : sides.xy) - center.a;
    bool is_before = abs(gradients.x) >= abs(gradients.y);
    float gradient = is_before ? gradients.x : gradients.y;
    ivec2 along = is_horizontal ? ivec2(1, 0) : ivec2(0, 1), across = is_before ? -along.yx : along.yx;

    // The line enters this pixel's row at the nearer end, if the neighbour's luma continues there.
    float edge_luma = center.a + 0.5 * gradient, threshold = 0.25 * abs(gradient);
    vec2 first_end = find_edge_end(pixel, -along, across, edge_luma, threshold),
         second_end = find_edge_end(pixel, along, across, edge_luma, threshold);
    vec2 nearer_end = first_end.x < second_end.x ? first_end : second_end;
    float coverage = nearer_end.y * gradient > 0.0 ? 0.5 - nearer_end.x / (first_end.x + second_end.x) : 0.0;

    float isolation = min(abs(dot(2.0 * sides + corners, vec4(1.0 / 12.0)) - center.a) / contrast, 1.0);
    coverage = max(coverage, MAX_ISOLATED_BLEND * smoothstep(0.35, 1.0, isolation));

    // Blend in approximately linear light, as the passes of a multi-sample image do.
    vec3 neighbor = load_pixel(pixel + across).rgb;
    return sqrt(mix(center.rgb * center.rgb, neighbor * neighbor, coverage));
}

void main()
{
    ivec2 pixel = get_thread_pixel();
    vec4 color = load_pixel(pixel);
    vec4 sides = vec4(load_luma(pixel + ivec2(-1, 0)), load_luma(pixel + ivec2(1, 0)),
                      load_luma(pixel + ivec2(0, -1)), load_luma(pixel + ivec2(0, 1)));
    float max_luma = max(get_max_component(sides), color.a);
    float contrast = max_luma - min(get_min_component(sides), color.a);
    if (contrast > max(MIN_CONTRAST, MIN_RELATIVE_CONTRAST * max_luma))
        color.rgb = blend_across_edge(pixel, color, sides, contrast);
    imageStore(antialiased_image, pixel, color);
}
