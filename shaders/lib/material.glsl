#ifndef MATERIAL_GLSL
#define MATERIAL_GLSL
// Texture sampling, vertex attributes and the alpha test. All texels are in one buffer and are filtered in
// the shader, which supports any number and size of textures without bindless samplers.

#include "shaders/lib/encoding.glsl"
#include "shaders/lib/scene.glsl"

layout(binding = TEXTURE_TEXELS) uniform samplerBuffer texel_records;

vec4 load_texel(int index) { return texelFetch(texel_records, index); }

// One column for each vertex.
struct TriangleAttributes {
    mat3x2 uv;
    mat3x4 color;
};

TriangleAttributes load_triangle_attributes(Cluster cluster, uint triangle)
{
    TriangleAttributes attributes = TriangleAttributes(mat3x2(0), mat3x4(vec4(1), vec4(1), vec4(1)));
    if (cluster.first_attribute == NO_INDEX)
        return attributes;
    uvec3 indices = load_triangle_indices(cluster.first_triangle + triangle);
    for (int i = 0; i < 3; i++) {
        VertexAttributes vertex = load_vertex_attributes(cluster.first_attribute + indices[i]);
        attributes.uv[i] = vec2(vertex.u, vertex.v);
        attributes.color[i] = unpackUnorm4x8(vertex.color);
    }
    return attributes;
}

bvec2 has_repeat_wrap(Material material)
{
    return equal(uvec2(material.wrap_u, material.wrap_v), uvec2(WRAP_REPEAT));
}

// Applies the material's wrap modes. The result is in [0, 1].
vec2 wrap_uv(Material material, vec2 uv)
{
    uvec2 wrap = uvec2(material.wrap_u, material.wrap_v);
    vec2 mirrored = 1.0 - abs(2.0 * fract(0.5 * uv) - 1.0);
    return clamp(
        mix(mix(uv, fract(uv), has_repeat_wrap(material)), mirrored, equal(wrap, uvec2(WRAP_MIRROR))), 0.0,
        1.0);
}

vec4 sample_bilinear(Material material, int first_texel, ivec2 size, vec2 uv)
{
    vec2 position = wrap_uv(material, uv) * vec2(size) + 0.5, weight = fract(position);
    // Texels outside the texture wrap with WRAP_REPEAT, and are clamped otherwise.
    ivec2 wrapped_low = mix(ivec2(0), size - 1, has_repeat_wrap(material)), unwrapped_high = ivec2(position);
    ivec2 low = mix(unwrapped_high - 1, wrapped_low, equal(unwrapped_high, ivec2(0)));
    ivec2 high = mix(unwrapped_high, size - 1 - wrapped_low, equal(unwrapped_high, size));
    ivec2 row_offsets = first_texel + size.x * ivec2(low.y, high.y);
    return mix(mix(load_texel(row_offsets.x + low.x), load_texel(row_offsets.x + high.x), weight.x),
               mix(load_texel(row_offsets.y + low.x), load_texel(row_offsets.y + high.x), weight.x),
               weight.y);
}

// Returns linear RGB. Only the mip levels from the resident one on are in the pool.
vec3 sample_trilinear(Material material, vec2 uv, float level)
{
    int resident_level = int(material.mip_count >> 16), first_texel = int(material.first_texel);
    level = clamp(level, float(resident_level), float((material.mip_count & 0xffffu) - 1u));
    ivec2 size = max(ivec2(material.width, material.height) >> resident_level, 1);
    for (int i = resident_level; i < int(level); i++) {
        first_texel += size.x * size.y;
        size = max(size >> 1, 1);
    }
    vec3 color = sample_bilinear(material, first_texel, size, uv).rgb;
    if (fract(level) > 0.0)
        color =
            mix(color, sample_bilinear(material, first_texel + size.x * size.y, max(size >> 1, 1), uv).rgb,
                fract(level));
    return decode_srgb(color);
}

// Always samples mip level 0: coarser levels would reduce alpha coverage, and would differ between the camera
// and the cascades. Filtering is bilinear if `magnified`, and nearest otherwise.
bool fails_alpha_test(Material material, vec2 uv, float vertex_alpha, bool magnified)
{
    float alpha = 1.0;
    ivec2 size = ivec2(material.width, material.height);
    if (material.first_texel != NO_INDEX && magnified) {
        alpha = sample_bilinear(material, int(material.first_texel), size, uv).a;
    } else if (material.first_texel != NO_INDEX) {
        ivec2 texel = min(ivec2(wrap_uv(material, uv) * vec2(size)), size - 1);
        alpha = load_texel(int(material.first_texel) + texel.y * size.x + texel.x).a;
    }
    return alpha * material.color.a * vertex_alpha < material.alpha_cutoff;
}

// Whether a texel spans at least two pixels. `uv_derivatives` is per pixel.
bool is_magnified(Material material, mat2 uv_derivatives)
{
    return abs(determinant(uv_derivatives)) * float(material.width) * float(material.height) < 0.25;
}

#endif
