#include "server/render/paging/block_upload.h"

#include <stdatomic.h>

/* Reading this many rows takes several times as long as waking a thread. */
#define MIN_ROWS_PER_THREAD 8192

struct read_context {
    const struct block_upload *uploads;
    size_t count;
    uint8_t *staging;
    size_t first_address;
    atomic_size_t next_index;
    atomic_bool failed;
    struct error *error;
};

static void read_blocks(void *data, G_GNUC_UNUSED void *user_data)
{
    struct read_context *context = data;
    for (size_t i; (i = context->next_index++) < context->count && !context->failed;) {
        const struct block_upload *upload = &context->uploads[i];
        struct error error;
        uint8_t *output =
            context->staging + (upload->block->address - context->first_address) * POOL_ROW_BYTES;
        if (!block_write_contents(&upload->source, output, &error) &&
            !atomic_exchange(&context->failed, true))
            *context->error = error;
    }
}

static void read_blocks_in_parallel(struct read_context *context, size_t row_count)
{
    size_t thread_count = MIN(MIN(context->count, row_count / MIN_ROWS_PER_THREAD), g_get_num_processors());
    GThreadPool *workers = thread_count > 1 ? g_thread_pool_new(read_blocks, NULL, -1, FALSE, NULL) : NULL;
    for (size_t i = 1; i < thread_count; i++)
        g_thread_pool_push(workers, context, NULL);
    read_blocks(context, NULL);
    if (workers)
        g_thread_pool_free(workers, TRUE, TRUE); /* drops the tasks that have not started */
}

bool upload_blocks(struct gpu_pool *pool, const struct block_upload *uploads, size_t count,
                   struct error *error)
{
    struct read_context context = {
        .uploads = uploads, .count = count, .first_address = pool->end_address, .error = error};
    for (size_t i = 0; i < count; i++)
        gpu_pool_allocate_block(pool, uploads[i].block, uploads[i].row_count);
    size_t row_count = pool->end_address - context.first_address;
    context.staging = g_malloc_n(row_count, POOL_ROW_BYTES);
    read_blocks_in_parallel(&context, row_count);
    if (!context.failed)
        glNamedBufferSubData(pool->buffer.name, (GLintptr)(context.first_address * POOL_ROW_BYTES),
                             (GLsizeiptr)(row_count * POOL_ROW_BYTES), context.staging);
    g_free(context.staging);
    for (size_t i = 0; context.failed && i < count; i++)
        gpu_pool_release_block(pool, uploads[i].block);
    return !context.failed;
}
