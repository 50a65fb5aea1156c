#ifndef ALPHA_TEST_GLSL
#define ALPHA_TEST_GLSL
// The compute rasterizer's alpha test. Foliage has high overdraw and would be limited by texel fetch latency,
// so most triangles read only the material's 1-bit alpha mask, which fits in the cache.

#include "shaders/lib/material.glsl"
#include "shaders/raster/triangle.glsl"

// u, v and alpha are plane equations, in pixels from the origin of the triangle's bounding box.
struct AlphaTest {
    vec3 u;
    uint source; // index of the alpha mask's first word, or of the material if mask_size is 0
    vec3 v;
    uint mask_size; // width | height << 16, or 0 if the texture must be sampled
    vec3 alpha;     // with an alpha mask, x and y are instead 1 if u or v repeats, else 0
    bool magnified;
};

float evaluate_plane(vec3 plane, float x, float y) { return fma(plane.x, x, fma(plane.y, y, plane.z)); }

// Returns the perspective correction of the attribute planes at a pixel. Cascades are orthographic.
float get_perspective_factor(Triangle triangle, float x, float y)
{
    return CASTERS != 0 ? 1.0 : 1.0 / evaluate_plane(make_attribute_plane(triangle, vec3(1)), x, y);
}

AlphaTest make_alpha_test(Triangle triangle, Cluster cluster, uint triangle_index)
{
    Material material = load_material(cluster.material);
    TriangleAttributes attributes = load_triangle_attributes(cluster, triangle_index);

    // Translate repeating coordinates so that their centroid is in [0, 1), then build the attribute planes.
    mat2x3 uv = transpose(attributes.uv);
    uv -= outerProduct(vec3(1), mix(vec2(0), floor(vec3(1.0 / 3.0) * uv), has_repeat_wrap(material)));
    vec3 alphas = transpose(attributes.color)[3], edge_sum = make_attribute_plane(triangle, vec3(1));
    vec3 u = make_attribute_plane(triangle, uv[0]), v = make_attribute_plane(triangle, uv[1]);

    // Evaluate the UV derivatives at the box's centre (quotient rule) to choose the filter. For cascades the
    // edge sum is constant, so the planes are normalized here.
    vec3 box_center = vec3(0.5 * vec2(get_box_max(triangle)), 1);
    float inverse_edge_sum = 1.0 / dot(edge_sum, box_center), scale = CASTERS != 0 ? inverse_edge_sum : 1.0;
    mat2 uv_derivatives =
        mat2(u.xy, v.xy) - outerProduct(edge_sum.xy, box_center * mat2x3(u, v) * inverse_edge_sum);
    AlphaTest alpha_test =
        AlphaTest(u * scale, cluster.material, v * scale, 0u, make_attribute_plane(triangle, alphas) * scale,
                  is_magnified(material, uv_derivatives * inverse_edge_sum));

    // The alpha mask is equivalent only for nearest filtering, without mirroring or vertex alpha.
    vec2 wraps = vec2(greaterThan(
        vec2(get_max_component(abs(uv[0] - 0.5)), get_max_component(abs(uv[1] - 0.5))), vec2(0.5001)));
    bool is_mirrored =
        dot(wraps, vec2(equal(uvec2(material.wrap_u, material.wrap_v), uvec2(WRAP_MIRROR)))) > 0.0;
    if ((material.flags & MATERIAL_HAS_ALPHA_MASK) != 0u && !is_mirrored &&
        get_min_component(alphas) > 0.999 && !alpha_test.magnified) {
        alpha_test.alpha.xy = wraps * vec2(has_repeat_wrap(material));
        alpha_test.source = material.first_texel - ALPHA_MASK_WORD_COUNT(material);
        alpha_test.mask_size = material.width | material.height << 16;
    }
    return alpha_test;
}

vec2 interpolate_uv(Triangle triangle, AlphaTest alpha_test, float x, float y)
{
    return vec2(evaluate_plane(alpha_test.u, x, y), evaluate_plane(alpha_test.v, x, y)) *
           get_perspective_factor(triangle, x, y);
}

bool passes_alpha_mask(Triangle triangle, AlphaTest alpha_test, float x, float y)
{
    ivec2 size = ivec2(alpha_test.mask_size & 0xffffu, alpha_test.mask_size >> 16);
    vec2 uv = interpolate_uv(triangle, alpha_test, x, y);
    ivec2 texel = ivec2(clamp(uv - alpha_test.alpha.xy * floor(uv), 0.0, 1.0) * (vec2(size) - 0.001));
    int bit_index = texel.y * size.x + texel.x;
    return (texelFetch(texel_words, int(alpha_test.source) + (bit_index >> 5)).x >> (bit_index & 31) & 1u) !=
           0u;
}

bool passes_texture_alpha(Triangle triangle, AlphaTest alpha_test, float x, float y)
{
    return !fails_alpha_test(load_material(alpha_test.source), interpolate_uv(triangle, alpha_test, x, y),
                             evaluate_plane(alpha_test.alpha, x, y) * get_perspective_factor(triangle, x, y),
                             alpha_test.magnified);
}

#endif
