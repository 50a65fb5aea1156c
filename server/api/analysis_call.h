/* Runs part of a call as an analysis task. Ending the call cancels the task. */
#pragma once

#include "server/analysis/request.h"
#include "server/session/call.h"

typedef json_t *analysis_function(struct analysis_request *request);

/* Sets the call's state. `params` is retained, and is charged to the client while the call waits. */
void analysis_call_init(struct rpc_call *call, json_t *params, analysis_function *work,
                        enum call_class call_class);
/* Loads the scene of the call's view, queues the call, runs `work`, and responds with its result. */
void analysis_call_submit(struct rpc_call *call);
/* Likewise, but runs `step` instead of `work`. It must lead to analysis_call_start, or end the call. */
void analysis_call_submit_step(struct rpc_call *call, call_continuation *step);
/* Runs the `work` of analysis_call_init, and responds with its result. */
void analysis_call_start(struct rpc_call *call);
/* Runs `work` at once, without a scene. `on_result` borrows the result, and must continue or end the call. */
void analysis_call_run_step(struct rpc_call *call, analysis_function *work,
                            void (*on_result)(struct rpc_call *call, json_t *result));
/* Borrows the `params` of analysis_call_init. */
json_t *analysis_call_get_params(const struct rpc_call *call);

/* Attaches the directions of a long period or of irradiation to the call's view, off the event loop, so that
 * view_resolve is quick. Needs the call's scene. `continuation` may run before this returns. */
void call_prepare_directions(struct rpc_call *call, call_continuation *continuation);
