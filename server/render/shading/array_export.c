#include "server/render/shading/array_export.h"

#include <glib.h>

#define EXPORT_SHADER "shading/export_array.comp"
#define EXPORT_WORKGROUP_SIZE 256
#define MAX_WORKGROUP_COUNT 32768

_Static_assert(GPU_OUTPUT_NORMAL == OUTPUT_NORMAL && GPU_OUTPUT_OBJECT_INDEX == OUTPUT_OBJECT_INDEX,
               "GPU_OUTPUT_* must equal OUTPUT_*");

static const struct {
    enum pixel_layout layout;
    size_t pixel_bytes;
} array_formats[OUTPUT_COUNT] = {
    [OUTPUT_COLOR] = {PIXELS_RGB, 3},           [OUTPUT_SHADOW] = {PIXELS_FLOAT, 4},
    [OUTPUT_DEPTH] = {PIXELS_FLOAT, 4},         [OUTPUT_NORMAL] = {PIXELS_FLOAT3, 12},
    [OUTPUT_OBJECT_INDEX] = {PIXELS_UINT32, 4},
};

struct array_layout array_layout_compute(unsigned outputs, int width, int height)
{
    struct array_layout layout = {0};
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        layout.offsets[output] = layout.size;
        size_t bytes = outputs & OUTPUT_BIT(output) ? array_formats[output].pixel_bytes * width * height : 0;
        layout.size += (size_t)compute_group_count(bytes, BUFFER_RANGE_ALIGNMENT) * BUFFER_RANGE_ALIGNMENT;
    }
    return layout;
}

void array_layout_map_images(unsigned outputs, int width, int height, const uint8_t *mapping,
                             struct image arrays[OUTPUT_COUNT])
{
    struct array_layout layout = array_layout_compute(outputs, width, height);
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (outputs & OUTPUT_BIT(output))
            arrays[output] = (struct image){.layout = array_formats[output].layout,
                                            .width = width,
                                            .height = height,
                                            .planes = {mapping + layout.offsets[output]},
                                            .strides = {array_formats[output].pixel_bytes * width}};
}

bool array_export_reserve(struct pass_context *context, struct error *error)
{
    return pass_compile_program(context, EXPORT_SHADER, 0, error);
}

void array_export_render(struct pass_context *context, const struct pass_params *pass,
                         const struct gl_texture *accumulator, const struct gl_buffer *readback)
{
    if (!pass->exported_arrays)
        return;
    const struct pixel_rect *rect = &pass->rect;
    struct array_layout layout =
        array_layout_compute(pass->job_arrays, rect->width, pass->camera_params->height);
    pass_wait_for_previous_pass(context);
    pass_use_program(context, EXPORT_SHADER, 0);
    pass_set_uniform(context, 3, pass->first_column);
    pass_set_uniform(context, 4, pass->end_column);
    if (accumulator)
        pass_bind_image(context, 0, accumulator, 0);
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        if (!(pass->exported_arrays & OUTPUT_BIT(output)))
            continue;
        /* Bind only the band, because a whole array can exceed the maximum storage block size. A band starts
         * at a multiple of 16 rows, and so at a whole word. */
        size_t row_bytes = array_formats[output].pixel_bytes * rect->width;
        size_t offset = layout.offsets[output] + rect->top * row_bytes;
        size_t skipped_bytes = offset % BUFFER_RANGE_ALIGNMENT;
        GLuint word_count = compute_group_count(rect->height * row_bytes, sizeof(uint));
        pass_bind_storage_range(context, STORAGE_SCRATCH_A, readback, offset - skipped_bytes,
                                skipped_bytes + word_count * sizeof(uint));
        pass_set_uniform(context, 0, output);
        pass_set_uniform(context, 1, skipped_bytes / sizeof(uint));
        pass_set_uniform(context, 2, word_count);
        pass_dispatch_without_barrier(
            context, MIN(compute_group_count(word_count, EXPORT_WORKGROUP_SIZE), MAX_WORKGROUP_COUNT), 1, 1);
    }
    /* The next pass overwrites the G-buffer. */
    pass_insert_barrier(context, GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    pass_record_time(context, RENDER_STAGE_OUTPUT);
}
