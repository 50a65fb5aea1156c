/* Distinguishes a hung render thread from a slow one. That thread records heartbeats; any thread may check
 * for expiry. A zeroed struct is disarmed. Times are from clock_get_ms. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct watchdog {
    _Atomic double heartbeat_at; /* 0 if disarmed */
    _Atomic double cpu_ms;       /* process CPU time at the heartbeat; software devices only */
};

void watchdog_record_heartbeat(struct watchdog *watchdog, bool is_software, double now_ms);
/* Call before the render thread blocks on an empty command queue. */
void watchdog_disarm(struct watchdog *watchdog);
/* Call from another thread before waking the render thread, so that a failure to wake also times out. */
void watchdog_arm(struct watchdog *watchdog, bool is_software, double now_ms);
bool watchdog_is_expired(const struct watchdog *watchdog, bool is_software, double now_ms);
