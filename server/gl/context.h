/* An OpenGL 4.5 core context: headless through EGL, and optionally a GLFW window that shows its frames.
 * Everything belongs to the thread that created it. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"
#include "common/base/image.h"

struct gl_context_options {
    const char *gpu; /* an index, a UUID, "software", or NULL for the first working device */
    bool window;
};

struct gl_context_info {
    char renderer[256]; /* GL_RENDERER */
    bool software;
};

/* The context is current on return. On failure returns NULL, with the cause and remedy in `error`. */
struct gl_context *gl_context_create(const struct gl_context_options *options, struct error *error);
void gl_context_destroy(struct gl_context *context);
const struct gl_context_info *gl_context_get_info(const struct gl_context *context);

/* True once the driver has reset the context; nothing renders after that. */
bool gl_context_is_lost(struct gl_context *context);

/* Displays `image` if it is PIXELS_RGBX, and polls the window's events. Returns false once the
 * user has closed the window. Without a window it does nothing and returns true. */
bool gl_context_present(struct gl_context *context, const struct image *image);
