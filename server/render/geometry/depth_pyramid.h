/* A Hi-Z pyramid: the minimum depth at which geometry can affect each cell of a view. */
#pragma once

#include "server/render/core/pass_context.h"

/* Zero-initialize it, and set everything but `buffer` before each pass. */
struct depth_pyramid {
    struct gl_buffer buffer;
    unsigned variant;               /* VARIANT_CASTERS for the cascades, 0 for the camera */
    GLuint column_count, row_count; /* cells of level 0; multiples of HIZ_WORKGROUP_CELLS */
    GLuint view_count;
};

void depth_pyramid_destroy(struct depth_pyramid *pyramid);
bool depth_pyramid_reserve(struct depth_pyramid *pyramid, struct pass_context *context, struct error *error);
/* Zeroes the pyramid and binds it. Issues no barrier. */
void depth_pyramid_clear(const struct depth_pyramid *pyramid, struct pass_context *context);
/* Reduces level 0 into the coarser levels. */
void depth_pyramid_build_levels(const struct depth_pyramid *pyramid, struct pass_context *context);
