/* Renders images from render_params. Every call belongs to the thread of the current GL context, and only
 * renderer_collect_slice waits for the GPU.
 *
 * A job is a sequence of slices, each of which takes about as long as a single-sample frame. Slices are
 * added to a batch, which the GPU renders as a whole. Neither their order nor the other slices of their batch
 * change their output, and they complete in the order in which they were added. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/image.h"
#include "common/view/render_params.h"
#include "server/render/core/device_profile.h"
#include "server/render/core/render_stage.h"
#include "server/render/paging/page_loader.h"

#define RENDER_MAX_BATCH_SLICES 16
#define RENDER_MAX_BATCHES 3 /* submitted and not yet collected */
#define RENDER_MAX_SLICES (RENDER_MAX_BATCHES * RENDER_MAX_BATCH_SLICES)
#define RENDER_MAX_CASCADES 8

extern const char *const render_stage_names[RENDER_STAGE_COUNT];

struct render_stats {
    double pass_ms[RENDER_STAGE_COUNT]; /* GPU time, summed over the job */
    /* The remaining fields describe the job's last slice. */
    int cascades;
    double splits[RENDER_MAX_CASCADES + 1];      /* view depths in meters, starting at the near plane */
    uint64_t camera_triangles, caster_triangles; /* after LOD and culling */
};

struct render_request {
    struct gpu_scene *scene;             /* outlives the job */
    const struct render_params *params;  /* outlives the job */
    const struct comparison *comparison; /* or NULL; outlives the job */
    enum pixel_layout layout;            /* ignored for scalar outputs, which are always PIXELS_FLOAT */
    /* A subset of ARRAY_OUTPUTS to return instead of an image, or 0. The output of `params` must be
     * render_get_array_output(arrays). */
    unsigned arrays;
    const struct JpegTables *jpeg_tables; /* for the JPEG layouts; outlives the job */
    /* Or NULL. Once any thread sets it, the job's slices may be abandoned or fail, and the job must be
     * destroyed. */
    const atomic_bool *cancel_flag;
    void *owner; /* opaque; returned in render_slice */
};

struct render_result {
    struct image image;                /* any thread may read it until the job is destroyed */
    struct image arrays[OUTPUT_COUNT]; /* likewise, for each output in the request's `arrays` */
    struct render_stats stats;
};

struct render_slice {
    void *owner; /* NULL if the job has been destroyed, or the slice abandoned */
    double gpu_ms;
    double progress;                    /* of the job, 0 to 1 */
    const struct render_result *result; /* with the job's last slice, else NULL; the job owns it */
};

struct renderer *renderer_create(struct device_profile profile, struct error *error);
/* Every job and scene must be destroyed first. */
void renderer_destroy(struct renderer *renderer);
enum rasterizer_kind renderer_get_rasterizer_kind(const struct renderer *renderer); /* never RASTER_AUTO */

/* The output whose passes also produce all of `arrays`. */
static inline enum render_output render_get_array_output(unsigned arrays)
{
    return (enum render_output)__builtin_ctz(arrays);
}

/* The approximate bytes that a job allocates for its lifetime. The caller limits the total. */
size_t render_job_estimate_size(const struct render_request *request);
/* ERROR_DEVICE if allocation fails. */
struct render_job *render_job_create(struct renderer *renderer, const struct render_request *request,
                                     struct error *error);
/* Adds the job's next slice to the open batch, and submits that if it is then full. Fewer than
 * RENDER_MAX_BATCHES must be pending. It first loads the pages that the slice needs, and adds nothing if it
 * returns LOAD_INCOMPLETE. If it fails, the job is unchanged; a retry with an empty batch needs less memory,
 * and may evict pages. */
enum load_status render_job_add_slice(struct render_job *job, struct error *error);
bool render_job_has_more_slices(const struct render_job *job);
/* Allowed at any time. Cancels the slices that are not yet submitted. */
void render_job_destroy(struct render_job *job);

int renderer_count_pending_batches(const struct renderer *renderer);
/* The number of slices in the open batch. */
int renderer_count_open_slices(struct renderer *renderer);
/* Submits the open batch unless it is empty. Call it before changing or destroying a scene. */
void renderer_submit_batch(struct renderer *renderer);

/* Waits up to `timeout_ns` for the oldest pending slice. False if none is pending, or on timeout. */
bool renderer_collect_slice(struct renderer *renderer, uint64_t timeout_ns, struct render_slice *slice);
