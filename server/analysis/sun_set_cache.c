#include "server/analysis/sun_set_cache.h"

#define MAX_CACHED_DIRECTIONS 65536 /* about 4 MB */

struct sun_set_cache {
    pthread_mutex_t mutex;
    struct direction_key key;
    const struct direction_set *set; /* or NULL */
};

struct sun_set_cache *sun_set_cache_create(void)
{
    struct sun_set_cache *cache = g_new0(struct sun_set_cache, 1);
    pthread_mutex_init(&cache->mutex, NULL);
    return cache;
}

void sun_set_cache_destroy(struct sun_set_cache *cache)
{
    sun_set_cache_release(cache->set);
    pthread_mutex_destroy(&cache->mutex);
    g_free(cache);
}

const struct direction_set *sun_set_cache_acquire(struct sun_set_cache *cache,
                                                  const struct direction_key *key)
{
    pthread_mutex_lock(&cache->mutex);
    bool is_cached = cache->set && direction_key_is_equal(&cache->key, key);
    struct direction_set *set =
        is_cached ? g_atomic_rc_box_acquire((struct direction_set *)cache->set) : NULL;
    pthread_mutex_unlock(&cache->mutex);
    if (set)
        return set;

    size_t step_count;
    g_autofree struct sun_step *steps = sun_sample_period(&key->period, &key->site, &step_count, NULL);
    set = g_atomic_rc_box_new(struct direction_set);
    direction_set_init_from_steps(set, steps, step_count, false);
    if (step_count <= MAX_CACHED_DIRECTIONS) {
        pthread_mutex_lock(&cache->mutex);
        sun_set_cache_release(cache->set);
        cache->set = g_atomic_rc_box_acquire(set);
        cache->key = *key;
        pthread_mutex_unlock(&cache->mutex);
    }
    return set;
}

static void clear_set(void *set)
{
    direction_set_clear(set);
}

void sun_set_cache_release(const struct direction_set *set)
{
    if (set)
        g_atomic_rc_box_release_full((void *)set, clear_set);
}
