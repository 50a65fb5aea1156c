#include "server/render/paging/page_cache.h"

#define MIN_POOL_ROWS (((size_t)4 << 20) / POOL_ROW_BYTES)
#define GROWTH_FACTOR 4

struct page_cache *page_cache_create(struct page_cache_options options)
{
    struct page_cache *cache = g_new0(struct page_cache, 1);
    cache->options.max_bytes = options.max_bytes ? options.max_bytes : SIZE_MAX;
    cache->options.retained_bytes = options.retained_bytes ? options.retained_bytes : SIZE_MAX;
    gpu_pool_init(&cache->pools[POOL_GEOMETRY], GL_RGBA32UI, 0, POOL_ROW_BYTES);
    gpu_pool_init(&cache->pools[POOL_TEXELS], GL_R32UI, GL_RGBA8, sizeof(uint32_t));
    cache->models = g_hash_table_new(NULL, NULL);
    return cache;
}

void page_cache_destroy(struct page_cache *cache)
{
    g_assert(g_hash_table_size(cache->models) == 0);
    g_hash_table_destroy(cache->models);
    for (int i = 0; i < POOL_COUNT; i++)
        gpu_pool_destroy(&cache->pools[i]);
    g_free(cache);
}

size_t page_cache_get_used_bytes(const struct page_cache *cache)
{
    return (cache->pools[POOL_GEOMETRY].used_rows + cache->pools[POOL_TEXELS].used_rows) * POOL_ROW_BYTES;
}

bool page_cache_clear(struct page_cache *cache)
{
    bool had_memory = false;
    for (int i = 0; i < POOL_COUNT; i++) {
        had_memory |= cache->pools[i].capacity > 0;
        gpu_pool_clear(&cache->pools[i]);
    }
    return had_memory;
}

static double convert_rows_to_mib(size_t row_count)
{
    return (double)row_count * POOL_ROW_BYTES / (1 << 20);
}

static bool check_limits(const struct page_cache *cache, enum pool_id pool_id,
                         const struct pool_demand *demand, struct error *error)
{
    size_t total_rows = demand->total_rows[POOL_GEOMETRY] + demand->total_rows[POOL_TEXELS];
    size_t max_rows = cache->options.max_bytes / POOL_ROW_BYTES;
    if (demand->total_rows[pool_id] > cache->pools[pool_id].max_rows)
        return error_set(
            error, ERROR_LIMIT,
            "this view needs %.1f MiB of %s on the GPU, and the device's limit is %.0f MiB: raise "
            "lod.error, or show less of the scene",
            convert_rows_to_mib(demand->total_rows[pool_id]),
            pool_id == POOL_GEOMETRY ? "geometry" : "textures",
            convert_rows_to_mib(cache->pools[pool_id].max_rows));
    if (total_rows > max_rows)
        return error_set(error, ERROR_LIMIT,
                         "this view needs at least %.1f MiB of geometry and textures on the GPU, and "
                         "--gpu-memory is %.1f MiB: raise --gpu-memory or lod.error, or lower image.height",
                         convert_rows_to_mib(total_rows), convert_rows_to_mib(max_rows));
    return true;
}

/* Empties both pools, and divides the limit between them in proportion to the demand. */
static bool redistribute_memory(struct page_cache *cache, const struct pool_demand *demand,
                                struct error *error)
{
    page_cache_clear(cache);
    size_t total_rows = demand->total_rows[POOL_GEOMETRY] + demand->total_rows[POOL_TEXELS];
    size_t spare_rows = cache->options.max_bytes / POOL_ROW_BYTES - total_rows;
    double spare_fraction = (double)spare_rows / (double)total_rows;
    for (int i = 0; i < POOL_COUNT; i++) {
        size_t row_count = demand->total_rows[i];
        size_t capacity = row_count + (size_t)((double)row_count * MIN(spare_fraction, GROWTH_FACTOR));
        if (row_count && !gpu_pool_grow(&cache->pools[i], MIN(capacity, cache->pools[i].max_rows), error))
            return false;
    }
    return true;
}

static size_t select_capacity(const struct page_cache *cache, const struct gpu_pool *pool, size_t total_rows,
                              size_t missing_rows)
{
    bool has_large_holes = pool->used_rows + missing_rows <= pool->capacity / 2;
    size_t grown = MIN(GROWTH_FACTOR * pool->capacity, cache->options.retained_bytes / POOL_ROW_BYTES);
    size_t capacity = MAX(has_large_holes ? 0 : grown, MAX(total_rows + total_rows / 2, MIN_POOL_ROWS));
    return MIN(capacity, pool->max_rows);
}

bool page_cache_make_space(struct page_cache *cache, enum pool_id pool_id, const struct pool_demand *demand,
                           struct error *error)
{
    if (!check_limits(cache, pool_id, demand, error))
        return false;
    struct gpu_pool *pool = &cache->pools[pool_id];
    size_t total_rows = demand->total_rows[pool_id], missing_rows = demand->missing_rows[pool_id];
    size_t available_rows = cache->options.max_bytes / POOL_ROW_BYTES - cache->pools[!pool_id].capacity;
    if (total_rows > available_rows)
        return redistribute_memory(cache, demand, error);

    /* Grow. The old and the new buffer exist together during the copy, and both count against the limit. */
    size_t capacity = MIN(select_capacity(cache, pool, total_rows, missing_rows), available_rows);
    if (capacity > pool->capacity) {
        if (pool->capacity + capacity > available_rows)
            gpu_pool_clear(pool);
        if (gpu_pool_grow(pool, capacity, error))
            return true;
        cache->options.retained_bytes =
            MAX(pool->capacity, total_rows) * POOL_ROW_BYTES; /* the device is full */
    }

    /* Evict. Freeing a quarter of the pool keeps compaction rare. */
    size_t target_rows = pool->capacity / 4 * 3;
    gpu_pool_compact(pool, target_rows - MIN(missing_rows, target_rows), cache->clock);
    if (gpu_pool_has_space(pool, missing_rows))
        return true;

    /* Pinned textures may hold finer levels than the pass needs, or growth has failed. */
    capacity = MAX(pool->capacity, total_rows);
    gpu_pool_clear(pool);
    return gpu_pool_grow(pool, capacity, error);
}
