/* GPU buffers and textures that grow on demand. A zeroed struct is empty. Growing discards the contents, and
 * a failure (ERROR_DEVICE) keeps the previous allocation. */
#pragma once

#include <epoxy/gl.h>
#include <stddef.h>

#include "common/base/error.h"

#define BUFFER_RANGE_ALIGNMENT 256 /* the largest offset alignment that glBindBufferRange may require */

static inline size_t align_buffer_offset(size_t offset)
{
    return (offset + BUFFER_RANGE_ALIGNMENT - 1) / BUFFER_RANGE_ALIGNMENT * BUFFER_RANGE_ALIGNMENT;
}

struct gl_buffer {
    GLuint name;
    GLuint texture; /* a buffer texture, if it was reserved with a texel format */
    size_t size;
    void *mapping; /* readback buffers only */
};

/* New storage is uninitialized. `texel_format` is 0 for a buffer that is never read as a texture. */
bool gl_buffer_reserve(struct gl_buffer *buffer, size_t size, GLenum texel_format, struct error *error);
/* New storage is zeroed, which is slow on data-center GPUs. `size` is a multiple of 4. */
bool gl_buffer_reserve_zeroed(struct gl_buffer *buffer, size_t size, struct error *error);
/* Like gl_buffer_reserve, but writable with glNamedBufferSubData. */
bool gl_buffer_reserve_upload(struct gl_buffer *buffer, size_t size, GLenum texel_format,
                              struct error *error);
/* Persistently mapped host memory that the GPU writes to. */
bool gl_buffer_reserve_readback(struct gl_buffer *buffer, size_t size, struct error *error);
/* Returns a new buffer texture, which the caller deletes. */
GLuint gl_buffer_create_texture(const struct gl_buffer *buffer, GLenum texel_format);
void gl_buffer_free(struct gl_buffer *buffer);

struct gl_texture_shape {
    GLenum format;
    int width, height;
    int layers; /* 0 for a plain 2D texture */
    int levels; /* trilinear filtering if greater than 1, else nearest */
};

struct gl_texture {
    GLuint name;
    struct gl_texture_shape shape;
};

/* Grows the texture to at least the width, height and layers of `shape`. The wrap mode is clamp-to-edge. */
bool gl_texture_reserve(struct gl_texture *texture, struct gl_texture_shape shape, struct error *error);
void gl_texture_free(struct gl_texture *texture);
