#include "server/render/core/device_profile.h"

#include <epoxy/gl.h>
#include <glib.h>

/* 1080p fits in one band. That takes the software renderer about a second, and keeps a slice of an integrated
 * GPU far below the driver's watchdog timeout. */
#define SLOW_DEVICE_BAND_PIXELS ((size_t)1920 * 1088)
#define DATA_CENTER_BATCH_SLICES 8

struct device_identity device_query_identity(bool is_software)
{
    return (struct device_identity){
        .vendor = (const char *)glGetString(GL_VENDOR),
        .renderer = (const char *)glGetString(GL_RENDERER),
        .version = (const char *)glGetString(GL_VERSION),
        .is_software = is_software,
        .has_64_bit_atomics = epoxy_has_gl_extension("GL_NV_shader_atomic_int64") &&
                              epoxy_has_gl_extension("GL_ARB_gpu_shader_int64"),
    };
}

/* NVIDIA's compute accelerators, which are built with little or no graphics pipeline. */
static bool is_compute_accelerator(const struct device_identity *device)
{
    return g_str_has_prefix(device->vendor, "NVIDIA") && device->has_64_bit_atomics &&
           g_regex_match_simple("\\b(G?[HB]\\d00|H20|A[18]00|A30)\\b", device->renderer, 0, 0);
}

static bool is_intel_mesa_before_24_1(const struct device_identity *device)
{
    const char *mesa = strstr(device->version, "Mesa ");
    return g_str_has_prefix(device->vendor, "Intel") && mesa && strverscmp(mesa, "Mesa 24.1") < 0;
}

struct device_profile device_select_profile(struct device_identity device, enum rasterizer_kind raster)
{
    bool is_accelerator = is_compute_accelerator(&device);
    if (raster == RASTER_AUTO)
        raster = is_accelerator ? RASTER_COMPUTE : RASTER_FIXED;
    return (struct device_profile){
        .raster = raster,
        .has_64_bit_atomics = device.has_64_bit_atomics,
        .has_large_storage_blocks = is_accelerator,
        .has_copy_engine = is_accelerator,
        .needs_exact_draw_counts = is_intel_mesa_before_24_1(&device),
        .is_synchronous = device.is_software,
        .max_band_pixels = is_accelerator ? MAX_BAND_PIXELS : SLOW_DEVICE_BAND_PIXELS,
        /* Each slice of a batch takes hundreds of megabytes, and one slice already fills a small GPU. */
        .max_batch_slices = is_accelerator && raster == RASTER_COMPUTE ? DATA_CENTER_BATCH_SLICES : 1,
    };
}
