/* Builds the BVH of a tile on first use, and evicts the least recently used above a byte budget.
 * Thread-safe. */
#pragma once

#include "server/scene/scene.h"

struct tile_bvh;

struct bvh_cache *bvh_cache_create(size_t byte_budget);
/* Every BVH must have been released. */
void bvh_cache_destroy(struct bvh_cache *cache);

/* Blocks while the BVH is built, by this thread or another. Returns NULL on failure. */
const struct tile_bvh *bvh_cache_acquire(struct bvh_cache *cache, const struct scene_tile *tile,
                                         struct error *error);
void bvh_cache_release(struct bvh_cache *cache, const struct scene_tile *tile);

/* True if the acquired BVHs alone exceed the budget, in which case callers should release what they can. */
bool bvh_cache_is_over_budget(struct bvh_cache *cache);
