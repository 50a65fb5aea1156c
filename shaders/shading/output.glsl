#ifndef OUTPUT_GLSL
#define OUTPUT_GLSL
// Writes the shaded band, which the output stage reads: sRGB colors, or the four bytes of a float.

#include "shaders/lib/pixel_threads.glsl"
#include "shaders/shading/uniforms.glsl"

layout(binding = IMAGE_SHADED_IMAGE, rgba8) writeonly uniform image2D shaded_image;

// Alpha holds the luma, for antialias.comp.
uint pack_color(vec3 srgb) { return packUnorm4x8(vec4(srgb, dot(srgb, vec3(0.299, 0.587, 0.114)))); }

// Only the last pass of a band writes.
void store_pixel(uint word)
{
    if (has_shading_flag(SHADING_FLAG_LAST_PASS))
        imageStore(shaded_image, get_thread_pixel(), unpackUnorm4x8(word));
}

#endif
