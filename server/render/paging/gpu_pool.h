/* A bump allocator for blocks of 16-byte rows in one GL buffer, with LRU eviction and compaction. A block's
 * contents do not depend on its address, so compaction is a copy and the pool never fragments. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "server/gl/resources.h"

#define POOL_ROW_BYTES 16

/* Zero-initialize it. It must not move while it is resident. */
struct pool_block {
    uint32_t address;   /* in rows */
    uint32_t row_count; /* 0 unless it is resident */
    uint32_t index;     /* in gpu_pool.blocks */
    uint64_t last_use;  /* a timestamp, which the owner sets */
};

struct gpu_pool {
    struct gl_buffer buffer; /* its texture has formats[0] */
    GLuint second_texture;   /* has formats[1], unless that is 0 */
    GLenum formats[2];
    size_t max_rows; /* the most that its buffer textures can address */
    size_t capacity, used_rows;
    size_t end_address;        /* the next block's address; the rows below it include holes */
    GPtrArray *blocks;         /* in the order of their addresses; NULL for a hole */
    uint64_t compaction_count; /* changes when resident blocks move */
};

static inline size_t count_pool_rows(size_t bytes)
{
    return (bytes + POOL_ROW_BYTES - 1) / POOL_ROW_BYTES;
}

/* `texel_bytes` is the size of a texel of both formats. Allocates no GPU memory. */
void gpu_pool_init(struct gpu_pool *pool, GLenum format, GLenum second_format, size_t texel_bytes);
void gpu_pool_destroy(struct gpu_pool *pool);

static inline bool gpu_pool_has_space(const struct gpu_pool *pool, size_t row_count)
{
    return pool->end_address + row_count <= pool->capacity;
}

/* Needs gpu_pool_has_space. Replaces the block's previous allocation, if any. */
void gpu_pool_allocate_block(struct gpu_pool *pool, struct pool_block *block, size_t row_count);
/* The rows keep their contents until one of the functions below is called. Accepts a non-resident block. */
void gpu_pool_release_block(struct gpu_pool *pool, struct pool_block *block);

/* These invalidate the addresses and GL names in commands that are recorded but not yet issued. */

/* Evicts every block and frees the buffer. */
void gpu_pool_clear(struct gpu_pool *pool);
/* Keeps the blocks. On failure the pool is unchanged. */
bool gpu_pool_grow(struct gpu_pool *pool, size_t capacity, struct error *error);
/* Evicts the least recently used blocks, but none whose last_use is `pinned_use`, until at most
 * `max_used_rows` remain. Then closes the holes. */
void gpu_pool_compact(struct gpu_pool *pool, size_t max_used_rows, uint64_t pinned_use);
