/* A `shadecast serve` child process on an ephemeral loopback port, with a random token. It exits on EOF of a
 * pipe from this process, so also when this process is killed. It inherits standard error. */
#pragma once

#include "server/client/client.h"

/* Runs `loop` until the server is listening. Returns NULL on failure. */
struct private_server *private_server_start(uv_loop_t *loop, const struct client_options *options,
                                            struct error *error);
/* The URL includes the #token= fragment. */
const char *private_server_get_url(const struct private_server *server);
/* Runs the loop until the process exits. Close its connections first, or it completes their queued
 * captures. */
void private_server_stop(struct private_server *server);
