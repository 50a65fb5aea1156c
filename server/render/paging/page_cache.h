/* The GPU memory for geometry and textures, which all scenes share. It is filled on demand. Every call in
 * this directory belongs to the thread of the GL context. */
#pragma once

#include "server/render/paging/gpu_pool.h"

/* Buffer textures end at a number of texels, so only the pool of 16-byte texels can reach 2 GiB. */
enum pool_id {
    POOL_GEOMETRY, /* pages, instances and materials, as RGBA32UI */
    POOL_TEXELS,   /* textures and object masks, as R32UI and RGBA8 */
    POOL_COUNT
};

struct page_cache_options {
    size_t max_bytes;      /* of both pools together; 0 for no limit but the device's */
    size_t retained_bytes; /* beyond this size a pool evicts instead of growing, unless one pass needs more;
                              or 0 */
};

struct page_cache {
    struct page_cache_options options;
    struct gpu_pool pools[POOL_COUNT];
    GHashTable *models; /* struct gpu_model, by its struct prepared_model */
    bool has_indices;   /* pages include the hardware rasterizer's index buffers */
    uint64_t clock;     /* the timestamp of the current load */
    uint64_t uploaded_bytes;
};

/* What one pass needs of each pool, in rows. */
struct pool_demand {
    size_t total_rows[POOL_COUNT], missing_rows[POOL_COUNT];
};

struct page_cache *page_cache_create(struct page_cache_options options);
/* Every scene must be destroyed first. */
void page_cache_destroy(struct page_cache *cache);

/* The bytes of the resident blocks. */
size_t page_cache_get_used_bytes(const struct page_cache *cache);
/* Evicts everything and frees the GPU memory. Returns false if there was none. */
bool page_cache_clear(struct page_cache *cache);

/* Grows, compacts or clears pools towards space for the missing rows of `pool_id`. Blocks whose last_use is
 * cache->clock are evicted last, but may be, so the caller computes its demand again. Whether it fails with
 * ERROR_LIMIT depends only on demand->total_rows. */
bool page_cache_make_space(struct page_cache *cache, enum pool_id pool_id, const struct pool_demand *demand,
                           struct error *error);
