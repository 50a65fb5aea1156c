/* A pool of host buffers for finished images, because mapping a new one takes milliseconds. */
#pragma once

#include <glib.h>

#include "server/gl/resources.h"

/* Zero-initialize it. */
struct readback_pool {
    GQueue free_buffers; /* struct gl_buffer, most recently released first */
    bool is_staging;     /* its buffers are in GPU memory, and are not mapped */
    size_t free_bytes;
};

struct gl_buffer *readback_pool_acquire(struct readback_pool *pool, size_t bytes, struct error *error);
/* Writes to `buffer` may still be pending: GL orders them before those of the next owner. */
void readback_pool_release(struct readback_pool *pool, struct gl_buffer *buffer);
void readback_pool_clear(struct readback_pool *pool);
