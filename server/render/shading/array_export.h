/* Writes the outputs of a pass to host memory as tightly packed arrays: color and shadow from the
 * accumulator, and depth, normal and object index from the G-buffer. */
#pragma once

#include "common/base/image.h"
#include "server/render/core/pass_context.h"
#include "server/render/core/pass_params.h"

/* The arrays of one job, which share one readback buffer. */
struct array_layout {
    size_t offsets[OUTPUT_COUNT]; /* in bytes; valid for the requested outputs */
    size_t size;
};

/* `outputs` is a subset of ARRAY_OUTPUTS. */
struct array_layout array_layout_compute(unsigned outputs, int width, int height);
/* Points the elements of `arrays` that `outputs` selects into `mapping`. */
void array_layout_map_images(unsigned outputs, int width, int height, const uint8_t *mapping,
                             struct image arrays[OUTPUT_COUNT]);

bool array_export_reserve(struct pass_context *context, struct error *error);
/* Writes the current band of the arrays in pass->exported_arrays. `readback` holds all of pass->job_arrays.
 */
void array_export_render(struct pass_context *context, const struct pass_params *pass,
                         const struct gl_texture *accumulator, const struct gl_buffer *readback);
