/* One image, processed by the render thread and the encoders. The event loop sets the inputs, and
 * between render_queue_submit_job and `on_done` may read only `started`. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "common/base/shared_buffer.h"
#include "common/view/resolve.h"
#include "server/encode/encoder.h"
#include "server/jobs/scheduler.h"
#include "server/render/renderer.h"

struct gpu_job {
    /* Inputs. */
    const struct scene *scene;
    struct resolved_view resolved;
    struct encode_request encoding;
    unsigned arrays;             /* set by job_request_arrays */
    struct view *described_view; /* set by job_request_description */
    const char *renderer_name;
    uint64_t client_id; /* the client that is charged the GPU time */
    bool live;          /* interactive priority; ignored above LIVE_MAX_PASSES */
    void *owner;
    void (*on_progress)(struct gpu_job *job, double fraction); /* at most 4 times a second */
    void (*on_done)(struct gpu_job *job);                      /* `job` is invalid after it returns */

    /* Outputs. */
    atomic_bool started;
    bool failed;
    struct error error;
    struct render_result result;
    struct shared_buffer *payload; /* owned reference */
    char *description;             /* see job_request_description */
    double submitted_at, queue_ms, gpu_ms, encode_ms, total_ms;

    /* Private to the render queue, on the event loop. */
    struct resident_scene *resident;
    atomic_bool canceled; /* the renderer also reads it */
    /* Private to the encoder thread. */
    json_t *view_json;
    /* Private to the render thread. */
    struct message_queue *replies;
    struct scheduler_entry entry;
    struct render_job *render;
    GList thread_link;
    bool rendered; /* rendering has completed or failed */
    bool has_reclaimed_memory;
    double reported_at;
};

/* Resolves `view` into a job that produces an image encoded in `format`. Returns NULL on failure. */
struct gpu_job *job_create(const struct view *view, const struct scene *scene, enum image_format format,
                           struct error *error);
/* Makes the job render all of `arrays`, a non-empty subset of ARRAY_OUTPUTS, instead of its view's output.
 * They are in `result.arrays`, indexed by output, without row padding. */
void job_request_arrays(struct gpu_job *job, unsigned arrays);
/* Makes an encoder thread set `description` to a JSON object: `view`, which the image also embeds,
 * `resolved`, and the fields of job_append_stats. That work would otherwise halve the request rate of the
 * event loop. Copies `view`. `renderer_name` outlives the job. */
void job_request_description(struct gpu_job *job, const struct view *view, const char *renderer_name);
/* Call on the encoder thread, after encoding. Does nothing unless a description was requested. */
void job_write_description(struct gpu_job *job);
/* May be called on any thread. */
void job_destroy(struct gpu_job *job);

/* Returns the sample count times the sun step count: for a comparison, of the side that has more. */
double job_count_passes(const struct gpu_job *job);
/* Sets `stats`, and `legend` for a numeric output, in the JSON object `fields`. `job` must be finished. */
void job_append_stats(const struct gpu_job *job, json_t *fields);
