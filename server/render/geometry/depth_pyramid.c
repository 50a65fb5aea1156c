#include "server/render/geometry/depth_pyramid.h"

#define REDUCE_SHADER "geometry/hiz_downsample.comp"

/* The coarser levels occupy as many rows as level 0. */
static size_t get_buffer_size(const struct depth_pyramid *pyramid)
{
    return 2 * sizeof(uint) * pyramid->column_count * pyramid->row_count * pyramid->view_count;
}

void depth_pyramid_destroy(struct depth_pyramid *pyramid)
{
    gl_buffer_free(&pyramid->buffer);
}

bool depth_pyramid_reserve(struct depth_pyramid *pyramid, struct pass_context *context, struct error *error)
{
    return gl_buffer_reserve(&pyramid->buffer, get_buffer_size(pyramid), GL_R32UI, error) &&
           pass_compile_program(context, REDUCE_SHADER, pyramid->variant, error);
}

void depth_pyramid_clear(const struct depth_pyramid *pyramid, struct pass_context *context)
{
    pass_clear_buffer(context, &pyramid->buffer, 0, get_buffer_size(pyramid));
    pass_bind_storage(context, STORAGE_HIZ, &pyramid->buffer);
    pass_bind_texture(context, TEXTURE_HIZ, pyramid->buffer.texture);
}

void depth_pyramid_build_levels(const struct depth_pyramid *pyramid, struct pass_context *context)
{
    pass_use_program(context, REDUCE_SHADER, pyramid->variant);
    pass_dispatch_compute(context, pyramid->column_count / HIZ_WORKGROUP_CELLS,
                          pyramid->row_count / HIZ_WORKGROUP_CELLS, pyramid->view_count);
}
