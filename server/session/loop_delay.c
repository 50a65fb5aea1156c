#include "server/session/loop_delay.h"

#include <time.h>

#include "server/jobs/clock.h"

void loop_delay_record_iteration(struct loop_delay *delay, uv_loop_t *loop)
{
    struct timespec cpu_time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu_time);
    double cpu_ms = (double)cpu_time.tv_sec * 1e3 + (double)cpu_time.tv_nsec / 1e6;
    double busy_ms = clock_get_ms() - (double)uv_metrics_idle_time(loop) / 1e6;
    if (delay->cpu_ms > 0) {
        histogram_record_duration(&delay->wall, busy_ms - delay->busy_ms);
        histogram_record_duration(&delay->cpu, cpu_ms - delay->cpu_ms);
    } else {
        uv_loop_configure(loop, UV_METRICS_IDLE_TIME);
    }
    delay->busy_ms = busy_ms;
    delay->cpu_ms = cpu_ms;
}
