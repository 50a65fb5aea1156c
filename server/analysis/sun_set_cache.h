/* Keeps the sun directions of the most recent period. Computing a year's takes about 7 ms on one thread, a
 * third of the time in which 16 cores trace 1,000 sensors. Thread-safe. */
#pragma once

#include "common/view/light_directions.h"
#include "common/view/sun.h"
#include "server/analysis/direction_set.h"

struct sun_set_cache *sun_set_cache_create(void);
void sun_set_cache_destroy(struct sun_set_cache *cache);

/* Returns a reference to the steps of the period and site of `key`, as from direction_set_init_from_steps. */
const struct direction_set *sun_set_cache_acquire(struct sun_set_cache *cache,
                                                  const struct direction_key *key);
/* Accepts NULL. */
void sun_set_cache_release(const struct direction_set *set);
