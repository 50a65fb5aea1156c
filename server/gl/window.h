/* A desktop window that displays frames. It has its own GL context, so it affects neither the render device
 * nor any image. No other context may be current during these calls, and none is current afterwards.
 *
 * Every call belongs to one thread. GLFW documents the main thread because macOS requires it; its X11 and
 * Wayland back ends only require the same thread throughout. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"
#include "common/base/image.h"

struct gl_window *gl_window_create(struct error *error);
void gl_window_destroy(struct gl_window *window);

/* Displays `image` unless it is NULL or PIXELS_FLOAT, and polls events. False once the window is closed. */
bool gl_window_present(struct gl_window *window, const struct image *image);
