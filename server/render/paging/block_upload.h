/* Reads blocks on all cores and copies them into a pool. */
#pragma once

#include "server/render/paging/block_contents.h"

struct block_upload {
    struct block_source source;
    struct pool_block *block;
    size_t row_count;
};

/* Allocates and fills the blocks of `uploads`, for which `pool` must have space. If one cannot be read, none
 * of them is resident afterwards. */
bool upload_blocks(struct gpu_pool *pool, const struct block_upload *uploads, size_t count,
                   struct error *error);
