/* How the renderer uses a device, chosen from the device's model and driver. It never depends on a
 * measurement, because the rasterizer and the band size affect an image's bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* 3840 x 2160 fits in one band, and a band's buffers stay within Mesa's storage block size. */
#define MAX_BAND_PIXELS ((size_t)4096 * 2304)

enum rasterizer_kind { RASTER_AUTO, RASTER_COMPUTE, RASTER_FIXED };

struct device_identity {
    const char *vendor, *renderer, *version; /* GL_VENDOR, GL_RENDERER and GL_VERSION */
    bool is_software, has_64_bit_atomics;
};

struct device_profile {
    enum rasterizer_kind raster; /* never RASTER_AUTO */
    bool has_64_bit_atomics;
    bool has_large_storage_blocks; /* of 2 GiB, which are also faster to read than buffer textures */
    bool has_copy_engine;          /* which can transfer arrays to the host while shaders run */
    /* The driver's CPU time for an indirect draw is proportional to its maximum draw count, so the hardware
     * rasterizer reads the real counts back. */
    bool needs_exact_draw_counts;
    /* A GL call returns only when its work is done, so a canceled pass is abandoned between calls. */
    bool is_synchronous;
    size_t max_band_pixels; /* bounds the duration of a slice */
    int max_batch_slices;
};

/* Describes the device of the current GL context. The strings belong to the context. */
struct device_identity device_query_identity(bool is_software);
struct device_profile device_select_profile(struct device_identity device, enum rasterizer_kind raster);
