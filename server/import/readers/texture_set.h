/* Collects a scene's images and decodes them last, when the texel budget has determined the maximum size. An
 * invalid image produces a warning and leaves its materials untextured. */
#pragma once

#include "server/import/readers/import_context.h"

#define TEXTURE_MAX_SIDE 4096U
#define TEXTURE_MAX_TEXELS (UINT64_C(512) << 20) /* in one file; the importer holds them in 2 GiB */

struct texture_set *texture_set_create(void);
void texture_set_free(struct texture_set *textures);

/* Each texture_set_add_* function returns a value for model_material.texture, which may be NO_INDEX. */
uint32_t texture_set_add_image(struct import_context *import, const char *name, GBytes *encoded);
uint32_t texture_set_add_file(const struct model_file *file, const char *name);
/* RGB comes from `color`, or is white for NO_INDEX. Alpha comes from the alpha of `mask` or, if that is fully
 * opaque, from its green channel. */
uint32_t texture_set_add_masked(struct import_context *import, uint32_t color, uint32_t mask);

void texture_set_warn_skipped(struct import_context *import, const struct error *cause);

/* Decodes the images in parallel into model->textures, and remaps the materials' texture indices. */
void texture_set_decode_all(struct import_context *import);
