/* Measures how long each iteration of the event loop is busy, which is how long a new event may wait. */
#pragma once

#include <uv.h>

#include "server/jobs/job_metrics.h"

struct loop_delay {
    /* `wall` includes the time that the thread was preempted or blocked, and `cpu` does not. */
    struct duration_histogram wall, cpu;
    double busy_ms, cpu_ms; /* totals at the end of the last iteration; 0 before the first */
};

/* Call it at the same point of each iteration. */
void loop_delay_record_iteration(struct loop_delay *delay, uv_loop_t *loop);
