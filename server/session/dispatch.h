/* Routes calls to the handlers in the service's `method_tables`. */
#pragma once

#include "server/session/method.h"

/* Runs a new call, rejects it, or blocks it behind a pending view change. */
void dispatch_call(struct rpc_call *call);
/* Runs blocked calls in order, until one starts another view change or the clock reaches `deadline_ms`. */
void dispatch_resume_calls(struct session *session, double deadline_ms);
/* Rejects the session's pending calls that are blocked or whose method is not DRAIN_FINISH. */
void dispatch_drain_calls(struct session *session);
