#include "server/raytrace/bvh_cache.h"

#include <pthread.h>

#include "server/raytrace/tile_bvh.h"

/* A build temporarily needs about as much memory again as its result. */
#define MAX_CONCURRENT_BUILDS 4

struct bvh_entry {
    uint64_t model_serial;
    uint32_t first_instance;
    struct tile_bvh *bvh; /* NULL while it is built */
    int ref_count;
    GList idle_link; /* in `idle_entries` if ref_count is 0 */
};

struct bvh_cache {
    pthread_mutex_t mutex;
    pthread_cond_t build_ended;
    RTCDevice device; /* created by the first build, so that a server that traces no rays starts no threads */
    GHashTable *entries;
    GQueue idle_entries; /* least recently used first */
    size_t byte_count, byte_budget;
    int build_count;
};

static guint hash_entry(const void *key)
{
    const struct bvh_entry *entry = key;
    return (guint)entry->model_serial * 65599 + entry->first_instance;
}

static gboolean are_entries_equal(const void *first, const void *second)
{
    const struct bvh_entry *a = first, *b = second;
    return a->model_serial == b->model_serial && a->first_instance == b->first_instance;
}

static void free_entry(void *data)
{
    struct bvh_entry *entry = data;
    g_clear_pointer(&entry->bvh, tile_bvh_free);
    g_free(entry);
}

struct bvh_cache *bvh_cache_create(size_t byte_budget)
{
    struct bvh_cache *cache = g_new0(struct bvh_cache, 1);
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_cond_init(&cache->build_ended, NULL);
    cache->entries = g_hash_table_new_full(hash_entry, are_entries_equal, free_entry, NULL);
    cache->byte_budget = byte_budget;
    return cache;
}

void bvh_cache_destroy(struct bvh_cache *cache)
{
    g_hash_table_unref(cache->entries);
    if (cache->device)
        rtcReleaseDevice(cache->device);
    pthread_cond_destroy(&cache->build_ended);
    pthread_mutex_destroy(&cache->mutex);
    g_free(cache);
}

static struct bvh_entry get_key(const struct scene_tile *tile)
{
    return (struct bvh_entry){.model_serial = tile->model->serial, .first_instance = tile->first_instance};
}

static void evict_idle_entries(struct bvh_cache *cache)
{
    while (cache->byte_count > cache->byte_budget && cache->idle_entries.head) {
        struct bvh_entry *entry = g_queue_pop_head_link(&cache->idle_entries)->data;
        cache->byte_count -= entry->bvh->byte_count;
        g_hash_table_remove(cache->entries, entry);
    }
}

/* Unlocks the mutex during the build. */
static const struct tile_bvh *build_entry(struct bvh_cache *cache, const struct scene_tile *tile,
                                          struct error *error)
{
    if (!cache->device && !(cache->device = rtcNewDevice(NULL))) {
        error_set(error, ERROR_SYSTEM, "cannot initialize Embree: error %d", rtcGetDeviceError(NULL));
        return NULL;
    }
    struct bvh_entry *entry = g_new(struct bvh_entry, 1);
    *entry = get_key(tile);
    entry->ref_count = 1;
    entry->idle_link.data = entry;
    g_hash_table_add(cache->entries, entry);
    cache->build_count++;
    pthread_mutex_unlock(&cache->mutex);
    struct tile_bvh *bvh = tile_bvh_build(cache->device, tile, error);
    pthread_mutex_lock(&cache->mutex);
    cache->build_count--;
    entry->bvh = bvh;
    if (bvh)
        cache->byte_count += bvh->byte_count;
    else
        g_hash_table_remove(cache->entries, entry);
    evict_idle_entries(cache);
    pthread_cond_broadcast(&cache->build_ended);
    return bvh;
}

const struct tile_bvh *bvh_cache_acquire(struct bvh_cache *cache, const struct scene_tile *tile,
                                         struct error *error)
{
    struct bvh_entry key = get_key(tile), *entry;
    pthread_mutex_lock(&cache->mutex);
    while ((entry = g_hash_table_lookup(cache->entries, &key)) ? !entry->bvh
                                                               : cache->build_count == MAX_CONCURRENT_BUILDS)
        pthread_cond_wait(&cache->build_ended, &cache->mutex);
    if (entry && entry->ref_count++ == 0)
        g_queue_unlink(&cache->idle_entries, &entry->idle_link);
    const struct tile_bvh *bvh = entry ? entry->bvh : build_entry(cache, tile, error);
    pthread_mutex_unlock(&cache->mutex);
    return bvh;
}

void bvh_cache_release(struct bvh_cache *cache, const struct scene_tile *tile)
{
    struct bvh_entry key = get_key(tile);
    pthread_mutex_lock(&cache->mutex);
    struct bvh_entry *entry = g_hash_table_lookup(cache->entries, &key);
    if (--entry->ref_count == 0)
        g_queue_push_tail_link(&cache->idle_entries, &entry->idle_link);
    evict_idle_entries(cache);
    pthread_mutex_unlock(&cache->mutex);
}

bool bvh_cache_is_over_budget(struct bvh_cache *cache)
{
    pthread_mutex_lock(&cache->mutex);
    bool is_over_budget = cache->byte_count > cache->byte_budget;
    pthread_mutex_unlock(&cache->mutex);
    return is_over_budget;
}
