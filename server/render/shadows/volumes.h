/* Shadow volumes: a mask that tells whether each pixel of the bound G-buffer is inside one. */
#pragma once

#include "server/render/shadows/cascades.h"

/* Zero-initialize it. */
struct shadow_volumes {
    struct gl_buffer bounds;
    struct gl_texture shadow_mask;
};

void shadow_volumes_destroy(struct shadow_volumes *volumes);
bool shadow_volumes_reserve(struct shadow_volumes *volumes, struct cascades *cascades,
                            struct pass_context *context, struct error *error);
void shadow_volumes_render_mask(struct shadow_volumes *volumes, struct cascades *cascades,
                                struct pass_context *context);
