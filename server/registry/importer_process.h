/* Runs one shadecast-import process on a libuv loop and parses its stderr
 * (common/protocol/importer_protocol.h). */
#pragma once

#include <uv.h>

#include "common/base/error.h"
#include "server/registry/scene_source.h"

/* The importer inherits the descriptor of each struct prepared_model in `inputs`, numbered from this one,
 * because any process may evict their files from the cache before it opens them. */
#define IMPORTER_FIRST_INPUT_DESCRIPTOR 3

struct importer_options {
    const char *program;
    uint64_t memory_bytes;
    unsigned timeout_seconds;
    unsigned thread_count;   /* 0 for one per core */
    bool suppress_error_log; /* a failed load is reported only to its listener */
};

struct importer_listener {
    /* Called exactly once, after the process has exited and never synchronously. `error` is NULL on
     * success. */
    void (*done)(void *context, const struct error *error);
    void (*progress)(void *context, const char *stage, double fraction);
    void (*started)(void *context); /* called at most once, and never synchronously */
    void *context;
};

/* The result is valid until `done`. */
struct importer_process *importer_process_start(uv_loop_t *loop, const struct importer_options *options,
                                                const struct scene_source *source, const GPtrArray *inputs,
                                                const char *output_path, struct importer_listener listener);
void importer_process_kill(struct importer_process *importer);
