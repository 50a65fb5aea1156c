#include "server/gl/readback_pool.h"

#include "common/base/memory_limit.h"

#define MAX_FREE_BUFFERS 96

struct gl_buffer *readback_pool_acquire(struct readback_pool *pool, size_t bytes, struct error *error)
{
    for (GList *link = pool->free_buffers.head; link; link = link->next) {
        struct gl_buffer *buffer = link->data;
        if (buffer->size >= bytes && buffer->size / 2 <= bytes) {
            g_queue_delete_link(&pool->free_buffers, link);
            pool->free_bytes -= buffer->size;
            return buffer;
        }
    }
    struct gl_buffer *buffer = g_new0(struct gl_buffer, 1);
    if (pool->is_staging ? gl_buffer_reserve(buffer, bytes, 0, error)
                         : gl_buffer_reserve_readback(buffer, bytes, error))
        return buffer;
    g_free(buffer);
    return NULL;
}

static void trim_pool(struct readback_pool *pool, size_t max_bytes, guint max_buffer_count)
{
    while (pool->free_bytes > max_bytes || pool->free_buffers.length > max_buffer_count) {
        struct gl_buffer *oldest = g_queue_pop_tail(&pool->free_buffers);
        pool->free_bytes -= oldest->size;
        gl_buffer_free(oldest);
        g_free(oldest);
    }
}

void readback_pool_release(struct readback_pool *pool, struct gl_buffer *buffer)
{
    g_queue_push_head(&pool->free_buffers, buffer);
    pool->free_bytes += buffer->size;
    trim_pool(pool, memory_limit_get_pool_bytes(MEMORY_IDLE_READBACKS), MAX_FREE_BUFFERS);
}

void readback_pool_clear(struct readback_pool *pool)
{
    trim_pool(pool, 0, 0);
}
