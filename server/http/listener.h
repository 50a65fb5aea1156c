/* The listening socket. The libwebsockets listener is not used: it binds every interface for some addresses,
 * does not report why bind failed, and busy-loops when file descriptors are exhausted. */
#pragma once

#include <uv.h>

#include "common/base/error.h"

struct tcp_listener {
    int descriptor; /* -1 once closed */
    int port;
    bool loopback, started;
    uv_poll_t poll;
    uv_timer_t retry_timer;
    void (*on_accepted)(void *user_data, int descriptor);
    void *user_data;
};

/* `host` is an address or a name. */
bool tcp_listener_bind(struct tcp_listener *listener, const char *host, int port, struct error *error);
/* `on_accepted` takes ownership of each accepted descriptor. */
void tcp_listener_start(struct tcp_listener *listener, uv_loop_t *loop,
                        void (*on_accepted)(void *user_data, int descriptor), void *user_data);
/* Idempotent. `listener` must stay valid until the event loop has closed its handles. */
void tcp_listener_close(struct tcp_listener *listener);
