/* EGL's headless devices. GPUs are indexed from 0 in enumeration order. The software renderer has no index,
 * so a GPU index never selects it. Not thread-safe. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

#define DEVICE_SOFTWARE (-1)
#define DEVICE_MAX_GPUS 64

struct gl_device_list {
    void *gpus[DEVICE_MAX_GPUS];
    int gpu_count;
    void *software; /* NULL without Mesa */
};

struct gl_device {
    void *display, *context;
    char renderer[256]; /* GL_RENDERER */
    char version[128];  /* GL_VERSION */
    char uuid[37];      /* empty if the driver has none */
    bool software;      /* also true for a display adapter that Mesa drives with the CPU */
};

/* Fails if there is no EGL loader or no driver; `error` names the packages to install. */
bool gl_device_enumerate(struct gl_device_list *list, struct error *error);

/* Makes an OpenGL 4.5 core context current on GPU `index`, or on DEVICE_SOFTWARE. */
bool gl_device_open(const struct gl_device_list *list, int index, struct gl_device *device,
                    struct error *error);
void gl_device_close(struct gl_device *device);

/* Makes the context current on this thread, or releases it. */
bool gl_device_set_current(const struct gl_device *device, bool current);
