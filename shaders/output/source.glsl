#ifndef OUTPUT_SOURCE_GLSL
#define OUTPUT_SOURCE_GLSL
// Reads the band that the shading stage wrote.

#include "shaders/lib/pass.glsl"

layout(binding = TEXTURE_SHADED_IMAGE) uniform sampler2D shaded_image;

// Returns the final sRGB color of a pixel of the band.
vec3 load_output_color(ivec2 pixel) { return texelFetch(shaded_image, pixel, 0).rgb; }

// Returns the bits of a pixel of a scalar output.
uint load_output_bits(ivec2 pixel) { return packUnorm4x8(texelFetch(shaded_image, pixel, 0)); }

#endif
