/* The host memory that this process may use, and its division among the server's pools and caches. */
#pragma once

#include <stdint.h>

/* Together they take at most 7/8 of the host memory, which leaves the rest to the program and the driver. */
enum memory_pool {
    MEMORY_REQUESTS, /* requests and replies: the default of the limit memory_bytes */
    MEMORY_RAY_BVHS,
    MEMORY_SCENE_TABLES,
    MEMORY_STARTED_JOBS,
    MEMORY_IDLE_READBACKS,
    MEMORY_SOFTWARE_PAGES, /* what a software device retains, in each of its two page pools */
};

/* Returns the least of the machine's memory and the limits of the process's cgroup (v1 or v2) and its
 * ancestors. `root` is the directory that contains proc and sys. Blocks. */
uint64_t memory_limit_get_bytes(const char *root);

/* Replaces the detected host memory, or restores it if `bytes` is 0. Call it before any pool is created. */
void memory_limit_set_host_bytes(uint64_t bytes);
/* Both are thread-safe. */
uint64_t memory_limit_get_host_bytes(void);
uint64_t memory_limit_get_pool_bytes(enum memory_pool pool);
