#include "server/commands/shared/termination_signals.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>

static atomic_int deferred_signal;
static uv_async_t *_Atomic wakeup_handle;

void termination_signals_set_handler(void (*handler)(int signal_number))
{
    static const int signal_numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        struct sigaction action;
        if (sigaction(signal_numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(signal_numbers[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
                      NULL);
    }
}

static void record_signal(int signal_number)
{
    deferred_signal = signal_number;
    if (wakeup_handle)
        uv_async_send(wakeup_handle);
}

void termination_signals_defer(uv_async_t *wakeup)
{
    wakeup_handle = wakeup;
    termination_signals_set_handler(record_signal);
}

void termination_signals_resume(void)
{
    termination_signals_set_handler(SIG_DFL);
    if (deferred_signal)
        (void)raise(deferred_signal);
}
