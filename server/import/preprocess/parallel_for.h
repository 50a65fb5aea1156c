/* Parallel loops on a shared thread pool. Loops may nest: idle workers take chunks from any pending loop. */
#pragma once

#include <stddef.h>

/* Calls `body` for each index below `count`, in roughly ascending order, and waits for all calls.
 * Thread-safe. */
void parallel_for(size_t count, void (*body)(void *context, size_t index), void *context);

/* Call before the first loop. 0, the default, selects one thread per core. */
void parallel_for_set_thread_count(size_t count);
