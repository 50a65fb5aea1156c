/* The validated command line of `serve`. */
#pragma once

#include <glib.h>

#include "common/base/limits.h"
#include "server/registry/scene_registry.h"
#include "server/render/renderer.h"

struct serve_options {
    char **models, **origins; /* or NULL */
    char *host, *data, *gpu, *certificate, *key, *token_file, *view_token_file;
    int port, heartbeat_seconds;
    enum rasterizer_kind raster;
    int64_t gpu_memory_bytes; /* 0 without --gpu-memory */
    gboolean merge, window, until_eof;
    struct limits limits;
    struct scene_registry_options registry;
};

/* Logs an error and returns false on failure. Call serve_options_clear() even then. */
bool serve_options_parse(struct serve_options *options, int argc, char **argv);
void serve_options_clear(struct serve_options *options);
