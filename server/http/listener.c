#include "server/http/listener.h"

#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "common/base/log.h"

enum {
    MAX_ACCEPTS_PER_POLL = 64,
    ACCEPT_RETRY_MS = 1000,
    /* TCP_NOTSENT_LOWAT. By default the kernel buffers megabytes: seconds of latency on a slow link. */
    KERNEL_UNSENT_BYTES = 128 * 1024,
};

static void set_option(int descriptor, int level, int option, int value)
{
    setsockopt(descriptor, level, option, &value, sizeof value);
}

static void read_bound_address(struct tcp_listener *listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    getsockname(listener->descriptor, &bound.any, &(socklen_t){sizeof bound});
    bool v4 = bound.any.sa_family == AF_INET;
    listener->port = ntohs(v4 ? bound.v4.sin_port : bound.v6.sin6_port);
    listener->loopback = v4 ? ntohl(bound.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                            : IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
}

static bool bind_and_listen(struct tcp_listener *listener, const struct addrinfo *address)
{
    listener->descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->descriptor < 0)
        return false;
    set_option(listener->descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
    return bind(listener->descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
           listen(listener->descriptor, SOMAXCONN) == 0;
}

/* Prefers IPv4, which every client tries, if the host name resolves to both families. */
static const struct addrinfo *select_address(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (address->ai_family == AF_INET)
            return address;
    return addresses;
}

bool tcp_listener_bind(struct tcp_listener *listener, const char *host, int port, struct error *error)
{
    *listener = (struct tcp_listener){.descriptor = -1};
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *addresses;
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (status != 0)
        return error_set(error, ERROR_SYSTEM, "cannot listen on \"%s\": %s", host, gai_strerror(status));

    bool listening = bind_and_listen(listener, select_address(addresses)) ||
                     error_set(error, ERROR_SYSTEM, "cannot listen on %s port %d: %s%s", host, port,
                               g_strerror(errno), errno == EADDRINUSE ? "; choose another with --port" : "");
    freeaddrinfo(addresses);
    if (listening)
        read_bound_address(listener);
    else
        tcp_listener_close(listener);
    return listening;
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void start_polling(uv_timer_t *retry_timer)
{
    struct tcp_listener *listener = retry_timer->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    struct tcp_listener *listener = poll->data;
    for (int i = 0; i < MAX_ACCEPTS_PER_POLL; i++) {
        int descriptor = accept4(listener->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)) {
            log_warning("cannot accept a connection: %s", g_strerror(errno));
            uv_poll_stop(poll);
            uv_timer_start(&listener->retry_timer, start_polling, ACCEPT_RETRY_MS, 0);
        }
        if (descriptor < 0)
            return;
        set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, KERNEL_UNSENT_BYTES);
        listener->on_accepted(listener->user_data, descriptor);
    }
}

void tcp_listener_start(struct tcp_listener *listener, uv_loop_t *loop,
                        void (*on_accepted)(void *user_data, int descriptor), void *user_data)
{
    uv_poll_init_socket(loop, &listener->poll, listener->descriptor);
    uv_timer_init(loop, &listener->retry_timer);
    listener->poll.data = listener->retry_timer.data = listener;
    listener->on_accepted = on_accepted;
    listener->user_data = user_data;
    listener->started = true;
    start_polling(&listener->retry_timer);
}

void tcp_listener_close(struct tcp_listener *listener)
{
    if (listener->descriptor < 0)
        return;
    if (listener->started) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        uv_close((uv_handle_t *)&listener->retry_timer, NULL);
    }
    close(listener->descriptor);
    listener->descriptor = -1;
}
