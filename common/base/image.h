/* A non-owning view of the pixels passed from the renderer to an encoder, top row first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum pixel_layout {
    /* Rows of entropy-coded MCUs, as in common/gpu/jpeg_layout.h. */
    PIXELS_JPEG_420,
    PIXELS_JPEG_444,
    PIXELS_RGBX,  /* one plane of sRGB, four bytes a pixel */
    PIXELS_FLOAT, /* one plane; used by every scalar output */
    /* One plane each, without row padding. */
    PIXELS_RGB, /* sRGB, three bytes a pixel */
    PIXELS_FLOAT3,
    PIXELS_UINT32,
};

/* Returns the chroma subsampling factor of a JPEG layout, and 0 for any other. */
static inline int pixel_layout_get_jpeg_sampling(enum pixel_layout layout)
{
    return layout == PIXELS_JPEG_420 ? 2 : layout == PIXELS_JPEG_444;
}

struct image {
    enum pixel_layout layout;
    int width, height;
    const uint8_t *planes[3];
    size_t strides[3]; /* bytes */
};
