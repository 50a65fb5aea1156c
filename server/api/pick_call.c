#include "server/api/pick_call.h"

#include "server/analysis/pick.h"
#include "server/api/analysis_call.h"
#include "server/api/job_call.h"

static void on_pixel_rendered(struct gpu_job *job)
{
    struct rpc_call *call = call_complete_job(job);
    if (!call)
        return;
    struct drawn_surface surface;
    memcpy(&surface.depth, job->result.arrays[OUTPUT_DEPTH].planes[0], sizeof surface.depth);
    memcpy(&surface.object, job->result.arrays[OUTPUT_OBJECT_INDEX].planes[0], sizeof surface.object);
    call->payload = shared_buffer_new(sizeof surface, NULL);
    if (!call->payload) {
        call_reject(call, ERROR_SYSTEM, "out of memory while reading the pixel");
        return;
    }
    memcpy(call->payload->data, &surface, sizeof surface);
    analysis_call_start(call);
}

/* The renderer decides which of a ray's surfaces is the ground of an image, so pick renders the pixel. */
static void render_pixel(struct rpc_call *call)
{
    struct view pixel_view;
    struct error error;
    if (!pick_create_pixel_view(&pixel_view, &call->view, analysis_call_get_params(call),
                                call->scene->metadata, &error)) {
        call_send_error(call, &error);
        return;
    }
    struct gpu_job *job = call_create_job(call, &pixel_view, IMAGE_NPZ);
    view_clear(&pixel_view);
    if (!job)
        return;
    job_request_arrays(job, OUTPUT_BIT(OUTPUT_DEPTH) | OUTPUT_BIT(OUTPUT_OBJECT_INDEX));
    job->live = true;
    call_submit_job(call, job, on_pixel_rendered);
}

void pick_call_start(struct rpc_call *call)
{
    struct error error;
    if (!pick_select_view(&call->view, analysis_call_get_params(call), &error))
        call_send_error(call, &error);
    else if (call->view.camera.surface == SURFACE_GROUND)
        render_pixel(call);
    else
        analysis_call_start(call);
}
