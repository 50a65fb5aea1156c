/* Decides when a queued call starts: within its session's concurrency limits, and once the reply budget has
 * granted its `reply_bytes`. */
#pragma once

#include "server/session/state.h"

/* Admits waiting calls in FIFO order, up to the session's limits. */
void admission_control_admit_calls(struct session *session);
/* Starts the admitted calls, of any session, whose memory the budget can now grant. Returns false if it
 * stopped because the clock reached `deadline_ms`. */
bool admission_control_start_calls(struct service *service, double deadline_ms);
