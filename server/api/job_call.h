/* Runs part of a call as a render job. Ending the call cancels the job. */
#pragma once

#include "server/jobs/job.h"
#include "server/session/call.h"

/* Needs the call's scene. On failure, ends `call` with an error and returns NULL. */
struct gpu_job *call_create_job(struct rpc_call *call, const struct view *view, enum image_format format);
void call_submit_job(struct rpc_call *call, struct gpu_job *job, void (*on_done)(struct gpu_job *job));
/* For `on_done`. Returns the call that owns `job`. If the job failed, ends that call with its error and
 * returns NULL. */
struct rpc_call *call_complete_job(struct gpu_job *job);
