/* A C interface to Draco's mesh decoder. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct draco_mesh;

/* Returns NULL if the stream is corrupt. */
struct draco_mesh *draco_decode_mesh(const void *data, size_t size);
void draco_free_mesh(struct draco_mesh *mesh);

/* The mesh owns the returned arrays. */

/* Returns three indices per triangle. */
const uint32_t *draco_get_indices(struct draco_mesh *mesh, size_t *count);

/* Returns `width` floats per vertex, with integer values divided by `divisor`, or NULL if attribute `id` does
 * not exist. */
const float *draco_get_attribute(struct draco_mesh *mesh, size_t id, size_t width, float divisor,
                                 size_t *count);

#ifdef __cplusplus
}
#endif
