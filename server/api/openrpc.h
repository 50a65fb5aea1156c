/* The result of rpc.discover. */
#pragma once

#include "server/session/method.h"

/* Returns a new OpenRPC document that describes the NULL-terminated `method_tables`. */
json_t *openrpc_build_document(const struct rpc_method *const *method_tables);
