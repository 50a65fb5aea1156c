#include "server/render/output/output_stage.h"

#define COPY_SHADER "output/copy_pixels.comp"
#define JPEG_SHADER "output/jpeg.comp"

static GLuint count_workgroup_columns(enum pixel_layout layout, int width)
{
    int sampling = pixel_layout_get_jpeg_sampling(layout);
    return sampling ? (GLuint)jpeg_count_row_segments(width, sampling)
                    : compute_group_count(width, OUTPUT_WORKGROUP_WIDTH);
}

static GLuint count_workgroup_rows(enum pixel_layout layout, int height)
{
    int sampling = pixel_layout_get_jpeg_sampling(layout);
    return compute_group_count(height, sampling ? JPEG_MCU_SIDE(sampling) : 1);
}

size_t output_get_stride(enum pixel_layout layout, int width)
{
    size_t workgroup_words =
        pixel_layout_get_jpeg_sampling(layout) ? JPEG_SEGMENT_WORDS : OUTPUT_WORKGROUP_WIDTH;
    return count_workgroup_columns(layout, width) * workgroup_words * sizeof(uint);
}

size_t output_get_size(enum pixel_layout layout, int width, int height)
{
    return output_get_stride(layout, width) * count_workgroup_rows(layout, height);
}

static const char *get_shader(enum pixel_layout layout)
{
    return pixel_layout_get_jpeg_sampling(layout) ? JPEG_SHADER : COPY_SHADER;
}

static unsigned get_variant(enum pixel_layout layout)
{
    return (layout == PIXELS_FLOAT ? VARIANT_FLOAT_OUTPUT : 0) |
           (layout == PIXELS_JPEG_420 ? VARIANT_CHROMA_420 : 0);
}

bool output_stage_reserve(struct pass_context *context, const struct output_target *target,
                          struct error *error)
{
    return pass_compile_program(context, get_shader(target->layout), get_variant(target->layout), error);
}

void output_stage_render(struct pass_context *context, const struct output_target *target)
{
    enum pixel_layout layout = target->layout;
    int width = (int)context->camera->width, height = (int)context->camera->height;
    /* Bind only the band's rows, because a whole image can exceed the maximum storage block size. */
    pass_bind_storage_range(context, STORAGE_OUTPUT, target->readback,
                            output_get_size(layout, width, (int)context->camera->first_row),
                            output_get_size(layout, width, height));
    if (pixel_layout_get_jpeg_sampling(layout))
        pass_set_uniform_block(context, UNIFORM_JPEG_TABLES, target->jpeg_tables,
                               sizeof *target->jpeg_tables);
    pass_use_program(context, get_shader(layout), get_variant(layout));
    pass_dispatch_compute(context, count_workgroup_columns(layout, width),
                          count_workgroup_rows(layout, height), 1);
    pass_record_time(context, RENDER_STAGE_OUTPUT);
}
