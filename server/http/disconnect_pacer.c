#include "server/http/disconnect_pacer.h"

#include <dlfcn.h>
#include <libwebsockets.h>
#include <poll.h>
#include <stdbool.h>

/* Sockets are checked for a disconnect only after this many events, which saves a system call for each. */
enum { MAX_UNCHECKED_EVENTS = 64, MAX_CHECKED_DISCONNECTS = 32 };

static const uv_loop_t *event_loop;
static __typeof__(lws_service_fd_tsi) *original;

void disconnect_pacer_init(const uv_loop_t *loop)
{
    event_loop = loop;
    *(void **)&original = dlsym(RTLD_NEXT, "lws_service_fd_tsi");
}

static bool has_peer_closed(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLRDHUP}, 1, 0) > 0;
}

/* Interposes the function to which lws's libuv plugin passes each event, because lws has no callback before
 * it closes a socket. Polling is level-triggered, so the next poll repeats a skipped event. */
int lws_service_fd_tsi(struct lws_context *context, struct lws_pollfd *pollfd, int tsi)
{
    static uint64_t poll_time_ms;
    static int event_count, disconnect_count;
    if (poll_time_ms != uv_now(event_loop)) {
        poll_time_ms = uv_now(event_loop);
        event_count = disconnect_count = 0;
    }
    bool is_deferred = pollfd && ++event_count > MAX_UNCHECKED_EVENTS && has_peer_closed(pollfd->fd) &&
                       ++disconnect_count > MAX_CHECKED_DISCONNECTS;
    return is_deferred ? 0 : original(context, pollfd, tsi);
}
