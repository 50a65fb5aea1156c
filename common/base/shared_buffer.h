/* A reference-counted buffer for zero-copy sends. An encoder writes into `data`, and the transport writes the
 * message header into `headroom`. Reference counting is thread-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHARED_BUFFER_HEADROOM = 8192 };

struct shared_buffer {
    atomic_int ref_count;
    const char *media_type;                   /* static; the Content-Type over HTTP */
    size_t size;                              /* initially the capacity; the writer sets the final size */
    size_t capacity;                          /* allocated; private */
    uint8_t headroom[SHARED_BUFFER_HEADROOM]; /* the transport's scratch space */
    uint8_t data[];                           /* owned by the event loop thread once attached to a message */
};

/* Allocates `capacity` uninitialized bytes with a ref_count of 1. NULL if allocation fails. */
struct shared_buffer *shared_buffer_new(size_t capacity, const char *media_type);
/* Reallocates an unshared `*buffer`, or allocates it if NULL, and sets its size to `capacity`. On failure it
 * is unchanged. */
bool shared_buffer_resize(struct shared_buffer **buffer, size_t capacity);
struct shared_buffer *shared_buffer_ref(struct shared_buffer *buffer);
/* Accepts NULL. */
void shared_buffer_unref(struct shared_buffer *buffer);
