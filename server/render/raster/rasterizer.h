/* The rasterizer interface, with a compute and a hardware implementation. Both draw the clusters in the
 * buffer bound to STORAGE_VISIBLE_CLUSTERS, and leave their render targets bound for reading. */
#pragma once

#include "server/render/core/device_profile.h"
#include "server/render/core/pass_context.h"

/* Shadow map resolutions are powers of two, and each has its own textures. */
#define SHADOW_MAP_RESOLUTION_COUNT 13

struct shadow_map_size {
    unsigned resolution, cascade_count;
};

static inline int shadow_map_get_resolution_index(struct shadow_map_size size)
{
    return __builtin_ctz(size.resolution);
}

struct rasterizer {
    unsigned variant;      /* shader variant bits for every program */
    unsigned cull_variant; /* VARIANT_ORDERED if it needs the visible clusters in scene order, else 0 */

    /* The visibility buffer has the size of context->camera. CULL_PHASE_OCCLUDERS clears it first. */
    bool (*reserve_visibility_buffer)(struct rasterizer *self, struct pass_context *context,
                                      struct error *error);
    void (*draw_visibility_buffer)(struct rasterizer *self, struct pass_context *context, unsigned phase);

    bool (*reserve_shadow_maps)(struct rasterizer *self, struct pass_context *context,
                                struct shadow_map_size size, struct error *error);
    void (*draw_shadow_maps)(struct rasterizer *self, struct pass_context *context,
                             struct shadow_map_size size);

    void (*destroy)(struct rasterizer *self);
};

/* A data-center GPU runs compute shaders on thirty times as many cores as its graphics pipeline. */
struct rasterizer *compute_rasterizer_create(const struct device_profile *profile);
struct rasterizer *hardware_rasterizer_create(const struct device_profile *profile);
