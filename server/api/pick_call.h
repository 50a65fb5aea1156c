/* The steps of the method pick. */
#pragma once

#include "server/session/call.h"

/* For analysis_call_submit_step, with analysis_pick_pixel as the work. */
void pick_call_start(struct rpc_call *call);
