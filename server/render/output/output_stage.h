/* Writes the bound shaded image to host memory: as it is, or compressed to JPEG segments. */
#pragma once

#include "common/base/image.h"
#include "common/gpu/jpeg_layout.h"
#include "server/render/core/pass_context.h"

/* Every band but the last has a multiple of this many rows, which is the height of JPEG's largest MCU. */
#define OUTPUT_ROW_ALIGNMENT 16

/* The job owns the buffer and the tables. */
struct output_target {
    enum pixel_layout layout;             /* PIXELS_RGBX, PIXELS_FLOAT or one of the JPEG layouts */
    const struct JpegTables *jpeg_tables; /* for the JPEG layouts */
    const struct gl_buffer *readback;     /* the whole image */
};

/* The bytes from one row of pixels, or of MCUs, to the next. */
size_t output_get_stride(enum pixel_layout layout, int width);
/* The bytes of an image in its readback buffer. */
size_t output_get_size(enum pixel_layout layout, int width, int height);

bool output_stage_reserve(struct pass_context *context, const struct output_target *target,
                          struct error *error);
void output_stage_render(struct pass_context *context, const struct output_target *target);
