#include "server/jobs/watchdog.h"

#include <time.h>

#define TIMEOUT_MS 15e3
/* On a software device one slice can take minutes, so the timeout is longer while the CPU is busy. */
#define CPU_BUSY_TIMEOUT_MS 300e3
#define CPU_BUSY_FRACTION 0.05

static double get_process_cpu_ms(void)
{
    return (double)clock() * 1000 / CLOCKS_PER_SEC;
}

void watchdog_record_heartbeat(struct watchdog *watchdog, bool is_software, double now_ms)
{
    if (is_software)
        watchdog->cpu_ms = get_process_cpu_ms();
    watchdog->heartbeat_at = now_ms;
}

void watchdog_disarm(struct watchdog *watchdog)
{
    watchdog->heartbeat_at = 0;
}

void watchdog_arm(struct watchdog *watchdog, bool is_software, double now_ms)
{
    if (watchdog->heartbeat_at == 0)
        watchdog_record_heartbeat(watchdog, is_software, now_ms);
}

bool watchdog_is_expired(const struct watchdog *watchdog, bool is_software, double now_ms)
{
    double heartbeat_at = watchdog->heartbeat_at;
    double elapsed_ms = heartbeat_at > 0 ? now_ms - heartbeat_at : 0;
    bool cpu_busy = is_software && get_process_cpu_ms() - watchdog->cpu_ms > CPU_BUSY_FRACTION * elapsed_ms;
    return elapsed_ms > (cpu_busy ? CPU_BUSY_TIMEOUT_MS : TIMEOUT_MS);
}
