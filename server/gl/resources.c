#include "server/gl/resources.h"

#include <glib.h>

#define MIN_BUFFER_BYTES 256 /* GL rejects a size of 0 */

static bool check_allocation(size_t bytes, struct error *error)
{
    GLenum gl_error = glGetError();
    if (gl_error == GL_NO_ERROR)
        return true;
    if (gl_error == GL_OUT_OF_MEMORY)
        return error_set(error, ERROR_DEVICE, "out of GPU memory while allocating %zu MB", bytes >> 20);
    return error_set(error, ERROR_DEVICE, "cannot allocate %zu MB of GPU memory (GL error 0x%x)", bytes >> 20,
                     gl_error);
}

GLuint gl_buffer_create_texture(const struct gl_buffer *buffer, GLenum texel_format)
{
    GLuint texture;
    glCreateTextures(GL_TEXTURE_BUFFER, 1, &texture);
    glTextureBuffer(texture, texel_format, buffer->name);
    return texture;
}

static bool reallocate_buffer(struct gl_buffer *buffer, size_t size, GLenum texel_format, GLbitfield flags,
                              struct error *error)
{
    struct gl_buffer replacement = {.size = MAX(size, MIN_BUFFER_BYTES)};
    /* llvmpipe compiles a shader again for each buffer texture whose size becomes a power of two. */
    size_t padding = texel_format && (replacement.size & (replacement.size - 1)) == 0 ? sizeof(GLuint[4]) : 0;
    glCreateBuffers(1, &replacement.name);
    glNamedBufferStorage(replacement.name, (GLsizeiptr)(replacement.size + padding), NULL, flags);
    if (flags & GL_MAP_READ_BIT)
        replacement.mapping = glMapNamedBufferRange(replacement.name, 0, (GLsizeiptr)replacement.size,
                                                    flags & ~GL_CLIENT_STORAGE_BIT);
    if (texel_format)
        replacement.texture = gl_buffer_create_texture(&replacement, texel_format);
    if (!check_allocation(size, error)) {
        gl_buffer_free(&replacement);
        return false;
    }
    gl_buffer_free(buffer);
    *buffer = replacement;
    return true;
}

static bool has_capacity(const struct gl_buffer *buffer, size_t size)
{
    return buffer->name && buffer->size >= size;
}

bool gl_buffer_reserve(struct gl_buffer *buffer, size_t size, GLenum texel_format, struct error *error)
{
    return has_capacity(buffer, size) || reallocate_buffer(buffer, size, texel_format, 0, error);
}

bool gl_buffer_reserve_zeroed(struct gl_buffer *buffer, size_t size, struct error *error)
{
    if (has_capacity(buffer, size))
        return true;
    if (!reallocate_buffer(buffer, size, 0, 0, error))
        return false;
    glClearNamedBufferData(buffer->name, GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    return true;
}

bool gl_buffer_reserve_upload(struct gl_buffer *buffer, size_t size, GLenum texel_format, struct error *error)
{
    return has_capacity(buffer, size) ||
           reallocate_buffer(buffer, size, texel_format, GL_DYNAMIC_STORAGE_BIT, error);
}

bool gl_buffer_reserve_readback(struct gl_buffer *buffer, size_t size, struct error *error)
{
    GLbitfield flags = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT | GL_CLIENT_STORAGE_BIT;
    return has_capacity(buffer, size) || reallocate_buffer(buffer, size, 0, flags, error);
}

void gl_buffer_free(struct gl_buffer *buffer)
{
    glDeleteTextures(1, &buffer->texture);
    glDeleteBuffers(1, &buffer->name);
    *buffer = (struct gl_buffer){0};
}

static void set_sampler_state(GLuint name, bool trilinear)
{
    glTextureParameteri(name, GL_TEXTURE_MIN_FILTER, trilinear ? GL_LINEAR_MIPMAP_LINEAR : GL_NEAREST);
    glTextureParameteri(name, GL_TEXTURE_MAG_FILTER, trilinear ? GL_LINEAR : GL_NEAREST);
    glTextureParameteri(name, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTextureParameteri(name, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

bool gl_texture_reserve(struct gl_texture *texture, struct gl_texture_shape shape, struct error *error)
{
    const struct gl_texture_shape *current = &texture->shape;
    if (current->width >= shape.width && current->height >= shape.height && current->layers >= shape.layers)
        return true;
    shape.width = MAX(shape.width, current->width);
    shape.height = MAX(shape.height, current->height);
    shape.layers = MAX(shape.layers, current->layers);
    shape.levels = MAX(shape.levels, 1);

    struct gl_texture replacement = {.shape = shape};
    glCreateTextures(shape.layers ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D, 1, &replacement.name);
    if (shape.layers)
        glTextureStorage3D(replacement.name, shape.levels, shape.format, shape.width, shape.height,
                           shape.layers);
    else
        glTextureStorage2D(replacement.name, shape.levels, shape.format, shape.width, shape.height);
    set_sampler_state(replacement.name, shape.levels > 1);
    if (!check_allocation((size_t)shape.width * shape.height * MAX(shape.layers, 1) * sizeof(float), error)) {
        gl_texture_free(&replacement);
        return false;
    }
    gl_texture_free(texture);
    *texture = replacement;
    return true;
}

void gl_texture_free(struct gl_texture *texture)
{
    glDeleteTextures(1, &texture->name);
    *texture = (struct gl_texture){0};
}
