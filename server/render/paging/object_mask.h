/* The hidden and selected objects of a view, as bit sets for the GPU and as LOD limits. */
#pragma once

#include "server/render/paging/gpu_model.h"

/* One bit for each object index of the scene. */
struct object_bits {
    uint32_t *words; /* NULL if no bit is set */
    size_t word_count;
    struct pool_block block; /* in POOL_TEXELS */
};

struct object_mask {
    struct object_filter filter;
    struct object_bits hidden, selected;
    /* The objects that must not be merged, or NULL: those hidden by id. The objects of a hidden class are
     * merged only with each other. */
    uint32_t *unmerged_bits;
    GHashTable *lod_limits; /* a float for each instance run, by struct scene_tile */
};

struct object_mask *object_mask_create(const struct scene *scene, const struct object_filter *filter);
void object_mask_destroy(struct object_mask *mask, struct page_cache *cache);
bool object_mask_matches_filter(const struct object_mask *mask, const struct object_filter *filter);

/* Returns, for each of the runs of `tile`, the greatest LOD threshold at which it merges no hidden object
 * with others. Returns NULL if there is no such object or `mask` is NULL. */
const float *object_mask_get_lod_limits(struct object_mask *mask, const struct scene_tile *source,
                                        const struct gpu_tile *tile);

/* The index in POOL_TEXELS of bit 0, or NO_INDEX if no bit is set. `bits` must be resident. */
static inline uint32_t object_bits_get_address(const struct object_bits *bits)
{
    return bits->words ? bits->block.address * POOL_ROW_BYTES * 8 : NO_INDEX;
}
