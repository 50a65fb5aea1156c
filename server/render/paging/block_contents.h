/* Produces the contents of each kind of pool block from a prepared model. No GL calls. Different blocks may
 * be written on different threads at once. */
#pragma once

#include "server/render/paging/object_mask.h"

enum block_kind { BLOCK_PAGE, BLOCK_INSTANCES, BLOCK_MATERIALS, BLOCK_TEXTURE, BLOCK_OBJECT_BITS };

struct block_source {
    enum block_kind kind;
    union {
        struct {
            struct gpu_model *model; /* BLOCK_PAGE and BLOCK_MATERIALS */
            uint32_t page, mesh;
        };
        const struct gpu_tile *tile;
        struct gpu_texture *texture; /* from its needed_level on */
        const struct object_bits *bits;
    };
};

size_t block_count_rows(const struct block_source *source);
/* `output` has block_count_rows rows. Also sets a page's texture_uses. Fails if the file cannot be read. */
bool block_write_contents(const struct block_source *source, void *output, struct error *error);
