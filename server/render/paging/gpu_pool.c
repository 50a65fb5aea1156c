#include "server/render/paging/gpu_pool.h"

#define MAX_BUFFER_BYTES ((size_t)1 << 31)
#define SCRATCH_BYTES ((size_t)2 << 20)

void gpu_pool_init(struct gpu_pool *pool, GLenum format, GLenum second_format, size_t texel_bytes)
{
    GLint max_texel_count;
    glGetIntegerv(GL_MAX_TEXTURE_BUFFER_SIZE, &max_texel_count);
    /* Shaders index the bits of 32-bit texels with 32 bits, and Mesa's buffer sizes are signed integers. */
    size_t max_bytes = MIN(MIN((size_t)max_texel_count, 1U << 27) * texel_bytes, MAX_BUFFER_BYTES);
    *pool = (struct gpu_pool){.formats = {format, second_format},
                              .max_rows = (max_bytes - BUFFER_RANGE_ALIGNMENT) / POOL_ROW_BYTES,
                              .blocks = g_ptr_array_new()};
}

void gpu_pool_destroy(struct gpu_pool *pool)
{
    gpu_pool_clear(pool);
    g_ptr_array_unref(pool->blocks);
}

void gpu_pool_allocate_block(struct gpu_pool *pool, struct pool_block *block, size_t row_count)
{
    g_assert(row_count > 0 && gpu_pool_has_space(pool, row_count));
    gpu_pool_release_block(pool, block);
    block->address = pool->end_address;
    block->row_count = row_count;
    block->index = pool->blocks->len;
    g_ptr_array_add(pool->blocks, block);
    pool->end_address += row_count;
    pool->used_rows += row_count;
}

void gpu_pool_release_block(struct gpu_pool *pool, struct pool_block *block)
{
    if (!block->row_count)
        return;
    pool->blocks->pdata[block->index] = NULL;
    pool->used_rows -= block->row_count;
    block->row_count = 0;
}

static void free_buffer(struct gpu_pool *pool)
{
    glDeleteTextures(1, &pool->second_texture);
    pool->second_texture = 0;
    gl_buffer_free(&pool->buffer);
}

void gpu_pool_clear(struct gpu_pool *pool)
{
    for (guint i = 0; i < pool->blocks->len; i++)
        if (pool->blocks->pdata[i])
            gpu_pool_release_block(pool, pool->blocks->pdata[i]);
    g_ptr_array_set_size(pool->blocks, 0);
    pool->capacity = pool->end_address = 0;
    free_buffer(pool);
}

bool gpu_pool_grow(struct gpu_pool *pool, size_t capacity, struct error *error)
{
    struct gl_buffer buffer = {0};
    if (!gl_buffer_reserve_upload(&buffer, capacity * POOL_ROW_BYTES, pool->formats[0], error))
        return false;
    if (pool->end_address)
        glCopyNamedBufferSubData(pool->buffer.name, buffer.name, 0, 0,
                                 (GLsizeiptr)(pool->end_address * POOL_ROW_BYTES));
    glFinish(); /* an upload could overtake the copy; see SUBMISSION_SLOT_COUNT */
    free_buffer(pool);
    pool->buffer = buffer;
    pool->capacity = capacity;
    if (pool->formats[1])
        pool->second_texture = gl_buffer_create_texture(&buffer, pool->formats[1]);
    return true;
}

static int compare_last_uses(const void *a, const void *b)
{
    uint64_t first = (*(struct pool_block *const *)a)->last_use,
             second = (*(struct pool_block *const *)b)->last_use;
    return (first > second) - (first < second);
}

static void evict_blocks(struct gpu_pool *pool, size_t max_used_rows, uint64_t pinned_use)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (guint i = 0; i < pool->blocks->len; i++) {
        struct pool_block *block = pool->blocks->pdata[i];
        if (block && block->last_use != pinned_use)
            g_ptr_array_add(candidates, block);
    }
    g_ptr_array_sort(candidates, compare_last_uses);
    for (guint i = 0; i < candidates->len && pool->used_rows > max_used_rows; i++)
        gpu_pool_release_block(pool, candidates->pdata[i]);
}

/* A copy within a buffer must not overlap its source, so short distances go through `scratch` if there is
 * one. */
static void move_rows_down(const struct gpu_pool *pool, const struct gl_buffer *scratch, size_t destination,
                           size_t source, size_t row_count)
{
    size_t distance = (source - destination) * POOL_ROW_BYTES, end = (source + row_count) * POOL_ROW_BYTES;
    size_t step = MAX(distance, scratch->size);
    GLuint name = pool->buffer.name;
    for (size_t offset = source * POOL_ROW_BYTES; distance && offset < end; offset += step) {
        size_t bytes = MIN(step, end - offset);
        bool overlaps = bytes > distance;
        if (overlaps)
            glCopyNamedBufferSubData(name, scratch->name, (GLintptr)offset, 0, (GLsizeiptr)bytes);
        glCopyNamedBufferSubData(overlaps ? scratch->name : name, name, overlaps ? 0 : (GLintptr)offset,
                                 (GLintptr)(offset - distance), (GLsizeiptr)bytes);
    }
}

void gpu_pool_compact(struct gpu_pool *pool, size_t max_used_rows, uint64_t pinned_use)
{
    evict_blocks(pool, max_used_rows, pinned_use);
    struct gl_buffer scratch = {0};
    struct error ignored; /* without it, the copies are only shorter */
    gl_buffer_reserve_upload(&scratch, SCRATCH_BYTES, 0, &ignored);

    /* Move each run of adjacent blocks as a whole. */
    size_t destination = 0, run_address = 0, run_row_count = 0;
    guint block_count = 0;
    for (guint i = 0; i < pool->blocks->len; i++) {
        struct pool_block *block = pool->blocks->pdata[i];
        if (!block)
            continue;
        if (block->address != run_address + run_row_count) {
            move_rows_down(pool, &scratch, destination, run_address, run_row_count);
            destination += run_row_count;
            run_address = block->address;
            run_row_count = 0;
        }
        block->address = destination + run_row_count;
        block->index = block_count;
        pool->blocks->pdata[block_count++] = block;
        run_row_count += block->row_count;
    }
    move_rows_down(pool, &scratch, destination, run_address, run_row_count);
    g_ptr_array_set_size(pool->blocks, (gint)block_count);
    pool->end_address = pool->used_rows;
    pool->compaction_count++;
    glFinish(); /* an upload to the freed rows could overtake their readers */
    gl_buffer_free(&scratch);
}
