#include "common/base/shared_buffer.h"

#include <glib.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/limits.h"

/* Faulting in and unmapping a large buffer costs more than filling it, and the last reference is usually
 * dropped on the event loop. So large buffers are kept briefly for reuse, and then freed on another thread.
 */
enum {
    MIN_LARGE_BYTES = 2 * MIB,
    MAX_RETIRED_BYTES = 128 * MIB, /* kept for longer than REAP_INTERVAL_US */
    REAP_INTERVAL_US = 20 * 1000,
    MAX_RETIRED_US = 500 * 1000,
};

struct retired_buffer {
    struct shared_buffer *buffer;
    gint64 retired_at_us;
};

static struct {
    pthread_mutex_t lock;
    GQueue buffers; /* of struct retired_buffer, newest first */
    size_t bytes;
    bool has_reaper; /* the thread exits when `buffers` is empty */
} retired = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Requires the lock. */
static struct shared_buffer *remove_retired(GList *link)
{
    g_autofree struct retired_buffer *entry = link->data;
    g_queue_delete_link(&retired.buffers, link);
    retired.bytes -= entry->buffer->capacity;
    return entry->buffer;
}

static void *run_reaper(G_GNUC_UNUSED void *unused)
{
    pthread_mutex_lock(&retired.lock);
    for (GList *oldest; (oldest = retired.buffers.tail);) {
        gint64 age_us = g_get_monotonic_time() - ((struct retired_buffer *)oldest->data)->retired_at_us;
        bool expired = retired.bytes > MAX_RETIRED_BYTES || age_us > MAX_RETIRED_US;
        struct shared_buffer *buffer = expired ? remove_retired(oldest) : NULL;
        pthread_mutex_unlock(&retired.lock);
        if (buffer)
            free(buffer);
        else
            g_usleep(REAP_INTERVAL_US);
        pthread_mutex_lock(&retired.lock);
    }
    retired.has_reaper = false;
    pthread_mutex_unlock(&retired.lock);
    return NULL;
}

/* Returns false if the reaper thread cannot start. */
static bool retire_buffer(struct shared_buffer *buffer)
{
    pthread_mutex_lock(&retired.lock);
    pthread_t thread;
    if (!retired.has_reaper && pthread_create(&thread, NULL, run_reaper, NULL) == 0)
        retired.has_reaper = pthread_detach(thread) == 0;
    bool accepted = retired.has_reaper;
    if (accepted) {
        struct retired_buffer entry = {buffer, g_get_monotonic_time()};
        g_queue_push_head(&retired.buffers, g_memdup2(&entry, sizeof entry));
        retired.bytes += buffer->capacity;
    }
    pthread_mutex_unlock(&retired.lock);
    return accepted;
}

/* Returns a retired buffer that wastes at most an eighth of its capacity, or NULL. */
static struct shared_buffer *reuse_buffer(size_t capacity)
{
    struct shared_buffer *buffer = NULL;
    pthread_mutex_lock(&retired.lock);
    for (GList *link = retired.buffers.head; link; link = link->next) {
        size_t available = ((struct retired_buffer *)link->data)->buffer->capacity;
        if (capacity <= available && capacity >= available - available / 8) {
            buffer = remove_retired(link);
            break;
        }
    }
    pthread_mutex_unlock(&retired.lock);
    return buffer;
}

static struct shared_buffer *allocate_buffer(size_t capacity)
{
    struct shared_buffer *buffer = malloc(sizeof *buffer + capacity);
    if (!buffer)
        return NULL;
    buffer->capacity = capacity;
    if (capacity >= MIN_LARGE_BYTES) {
        /* The range starts at the page boundary, because a split mapping could not be resized in place. */
        size_t offset = (uintptr_t)buffer % (size_t)getpagesize();
        madvise((char *)buffer - offset, offset + sizeof *buffer + capacity, MADV_HUGEPAGE);
    }
    return buffer;
}

struct shared_buffer *shared_buffer_new(size_t capacity, const char *media_type)
{
    struct shared_buffer *buffer = capacity >= MIN_LARGE_BYTES ? reuse_buffer(capacity) : NULL;
    if (!buffer)
        buffer = allocate_buffer(capacity);
    if (!buffer)
        return NULL;
    atomic_init(&buffer->ref_count, 1);
    buffer->media_type = media_type;
    buffer->size = capacity;
    return buffer;
}

bool shared_buffer_resize(struct shared_buffer **buffer, size_t capacity)
{
    struct shared_buffer *resized =
        *buffer ? realloc(*buffer, sizeof **buffer + capacity) : shared_buffer_new(capacity, NULL);
    if (!resized)
        return false;
    resized->size = resized->capacity = capacity;
    *buffer = resized;
    return true;
}

struct shared_buffer *shared_buffer_ref(struct shared_buffer *buffer)
{
    atomic_fetch_add(&buffer->ref_count, 1);
    return buffer;
}

void shared_buffer_unref(struct shared_buffer *buffer)
{
    if (buffer && atomic_fetch_sub(&buffer->ref_count, 1) == 1 &&
        (buffer->capacity < MIN_LARGE_BYTES || !retire_buffer(buffer)))
        free(buffer);
}
