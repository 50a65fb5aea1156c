#pragma once

#include <uv.h>

#include "common/base/limits.h"
#include "server/jobs/render_queue.h"

struct rpc_method;
struct scene_registry;

/* Every pointer must outlive the service. */
struct service_options {
    uv_loop_t *loop;
    struct scene_registry *registry;
    const char *data_directory;
    struct limits limits;
    const struct rpc_method *const *method_tables; /* NULL-terminated; see method.h */
    struct render_queue_options render;            /* open sessions only after `on_ready` reports success */
};
