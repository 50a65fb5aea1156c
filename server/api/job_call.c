#include "server/api/job_call.h"

static void on_job_progress(struct gpu_job *job, double fraction)
{
    call_send_progress(job->owner, fraction);
}

struct gpu_job *call_create_job(struct rpc_call *call, const struct view *view, enum image_format format)
{
    struct error error;
    struct gpu_job *job = job_create(view, call->scene, format, &error);
    if (!job) {
        call_send_error(call, &error);
        return NULL;
    }
    job->client_id = (uint64_t)call->session->id;
    job->owner = call;
    job->on_progress = on_job_progress;
    return job;
}

void call_submit_job(struct rpc_call *call, struct gpu_job *job, void (*on_done)(struct gpu_job *))
{
    job->on_done = on_done;
    call->job = job;
    render_queue_submit_job(call->session->service->render_queue, job);
}

struct rpc_call *call_complete_job(struct gpu_job *job)
{
    struct rpc_call *call = job->owner;
    call->job = NULL;
    if (job->failed) {
        call_send_error(call, &job->error);
        return NULL;
    }
    return call;
}
