/* The event loop's interface to the render thread: submits jobs and runs their callbacks. All functions and
 * callbacks run on the event loop, and no callback runs before the function that registered it returns. */
#pragma once

#include <uv.h>

#include "server/gl/context.h"
#include "server/jobs/job.h"
#include "server/jobs/job_metrics.h"

struct render_queue_options {
    struct gl_context_options context;
    enum rasterizer_kind raster;
    size_t gpu_memory_bytes; /* for geometry and textures; 0 for no limit but the device's */

    void *user;
    /* Called once, when the renderer has initialized (`error` is NULL) or has failed to. */
    void (*on_ready)(void *user, const struct error *error);
    void (*on_window_closed)(void *user);
};

struct render_queue_status {
    bool software;
    enum rasterizer_kind raster;
    size_t job_count;
    size_t resident_bytes, scene_bytes, job_bytes; /* of the process, of scenes on the GPU, of started jobs */
};

/* Starts the render thread and returns without waiting for the GL context. */
struct render_queue *render_queue_create(uv_loop_t *loop, const struct render_queue_options *options);
/* Joins the threads. Every job must be finished or canceled first. */
void render_queue_destroy(struct render_queue *queue);

/* Takes ownership of `job` and retains its scene. */
void render_queue_submit_job(struct render_queue *queue, struct gpu_job *job);
/* No callback of `job` runs afterwards. Must not be called from the job's `on_done`. */
void render_queue_cancel_job(struct render_queue *queue, struct gpu_job *job);
/* Evicts unused scenes that were modified or deleted, or that exceed MAX_UNUSED_SCENES. */
void render_queue_evict_stale_scenes(struct render_queue *queue);

/* Valid only after `on_ready` has reported success. */
const char *render_queue_get_renderer_name(const struct render_queue *queue);
bool render_queue_is_software(const struct render_queue *queue);
const struct job_metrics *render_queue_get_metrics(const struct render_queue *queue);
struct render_queue_status render_queue_get_status(const struct render_queue *queue);
bool render_queue_check_health(struct render_queue *queue, struct error *error);
