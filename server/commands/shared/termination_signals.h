/* SIGINT, SIGTERM and SIGHUP, for commands that must remove temporary files. An ignored one stays ignored. */
#pragma once

#include <uv.h>

/* `handler` may run on any thread. */
void termination_signals_set_handler(void (*handler)(int signal_number));

/* Records the signals instead of terminating, and sends to `wakeup` unless it is NULL. A signal mask cannot
 * do this, because the kernel would deliver them to a thread of libuv's pool. */
void termination_signals_defer(uv_async_t *wakeup);

/* Restores the default action, and terminates the process if a signal was recorded. */
void termination_signals_resume(void);
