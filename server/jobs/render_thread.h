/* The only thread that calls GL. It keeps a few slices in flight on the GPU and passes each finished image
 * directly to the encoders. It is driven by the commands of message_queue.h, and blocks when idle. */
#pragma once

#include <stdatomic.h>

#include "server/gl/context.h"
#include "server/jobs/message_queue.h"
#include "server/jobs/watchdog.h"
#include "server/render/renderer.h"

/* State shared by the render thread and the event loop. */
struct render_thread_shared {
    struct gl_context_options context;
    enum rasterizer_kind requested_raster;
    size_t gpu_memory_bytes; /* the page cache's limit, or 0 */
    struct message_queue commands, replies;

    /* Immutable after REPLY_READY. If `initialized` is false, the thread has exited. */
    bool initialized;
    struct error error;
    struct gl_context_info info;
    enum rasterizer_kind raster;

    atomic_bool context_is_lost;
    struct watchdog watchdog;
    atomic_size_t scene_bytes, job_bytes;
};

/* The thread's entry point; `shared` is a struct render_thread_shared. COMMAND_STOP frees all jobs. */
void render_thread_run(void *shared);
