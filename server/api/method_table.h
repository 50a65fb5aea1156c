/* The server's JSON-RPC API. */
#pragma once

#include "server/session/method.h"

/* NULL-terminated, for service_options. */
extern const struct rpc_method *const api_method_tables[];
