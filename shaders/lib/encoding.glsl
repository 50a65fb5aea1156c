#ifndef ENCODING_GLSL
#define ENCODING_GLSL
// Octahedral encoding of unit vectors, and sRGB encoding of colours.

// Cigolle et al. 2014, "A survey of efficient representations for independent unit vectors".
vec2 encode_octahedral(vec3 direction)
{
    direction /= abs(direction.x) + abs(direction.y) + abs(direction.z);
    vec2 signs = mix(vec2(-1), vec2(1), greaterThanEqual(direction.xy, vec2(0)));
    return direction.z >= 0.0 ? direction.xy : (1.0 - abs(direction.yx)) * signs;
}

vec3 decode_octahedral(vec2 encoded)
{
    float z = 1.0 - abs(encoded.x) - abs(encoded.y);
    float fold = max(-z, 0.0);
    return normalize(vec3(encoded + mix(vec2(fold), vec2(-fold), greaterThanEqual(encoded, vec2(0))), z));
}

uint pack_direction(vec3 direction) { return packSnorm2x16(encode_octahedral(direction)); }
vec3 unpack_direction(uint bits) { return decode_octahedral(unpackSnorm2x16(bits)); }

// IEC 61966-2-1.
vec3 decode_srgb(vec3 color)
{
    return mix(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, lessThanEqual(color, vec3(0.04045)));
}

vec3 encode_srgb(vec3 color)
{
    return mix(1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, 12.92 * color,
               lessThanEqual(color, vec3(0.0031308)));
}

#endif
