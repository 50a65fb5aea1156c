/* Makes everything that a pass has selected resident. If it already is, this makes no GL call. */
#pragma once

#include "server/render/paging/page_selection.h"

#define MAX_TEXTURE_LEVEL_BIAS 16 /* leaves one texel of each texture */

enum load_status {
    LOAD_COMPLETE,
    LOAD_INCOMPLETE, /* `max_upload_bytes` was reached; call it again */
    LOAD_FAILED,
};

struct load_request {
    const struct page_selection *selections;
    int selection_count;
    bool needs_indices; /* for the hardware rasterizer */
    bool needs_colors;  /* otherwise only alpha-tested textures are sampled in detail */
    /* No recorded command that uses the cache is waiting to be issued. Otherwise a load that would have to
     * move or evict blocks fails with ERROR_BUSY. */
    bool may_move_blocks;
    size_t max_upload_bytes;
};

/* Sets `texture_level_bias` to the mip levels by which the pass's textures are coarsened to fit a fixed
 * budget. It depends only on the request. Fails with ERROR_LIMIT if the pass does not fit the cache. */
enum load_status page_loader_load(struct page_cache *cache, const struct load_request *request,
                                  uint32_t *texture_level_bias, struct error *error);
