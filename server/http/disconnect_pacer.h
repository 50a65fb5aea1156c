/* Limits how many disconnects one poll handles. Each takes tens of microseconds in the kernel and in lws, and
 * a proxy that restarts causes one for every client at once. */
#pragma once

#include <uv.h>

/* Call it before lws runs on `loop`. A process has one such loop. */
void disconnect_pacer_init(const uv_loop_t *loop);
