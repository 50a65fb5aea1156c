/* Decodes PNG, JPEG and WebP. Thread-safe. Color profiles are ignored, as glTF requires. */
#pragma once

#include "server/import/readers/import_context.h"

#define IMAGE_MAX_SIDE 16384U

/* Sets only image->width and image->height, from the header. */
bool image_decoder_read_size(GBytes *encoded, struct model_texture *image, struct error *error);

/* Decodes an image whose size has been read, and halves it until no side exceeds `max_side`. */
bool image_decoder_decode_texels(GBytes *encoded, uint32_t max_side, struct model_texture *image,
                                 struct error *error);
