/* The host's part of JPEG compression on the GPU: see common/gpu/jpeg_layout.h. */
#pragma once

#include "common/base/image.h"
#include "common/gpu/jpeg_layout.h"

/* Returns libjpeg's standard tables for `quality`, from 1 to 100. They are never freed. Thread-safe. */
const struct JpegTables *jpeg_get_tables(int quality);

/* `image` has a JPEG layout, and `row` counts MCUs. Returns an upper bound for jpeg_write_mcu_row. */
size_t jpeg_get_mcu_row_max_bytes(const struct image *image, int row);
/* Writes the row's entropy-coded data, stuffed and padded to whole bytes, and returns its end. */
uint8_t *jpeg_write_mcu_row(const struct image *image, int row, uint8_t *destination);
