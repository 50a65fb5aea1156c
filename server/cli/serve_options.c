#include "server/cli/serve_options.h"

#include "common/base/log.h"
#include "common/base/memory_limit.h"
#include "server/cli/options.h"
#include "server/storage/data_directory.h"

#define MIN_MEMORY_BYTES (64 * MIB)

static bool parse_raster(const char *text, enum rasterizer_kind *raster, struct error *error)
{
    static const char *const names[] = {
        [RASTER_AUTO] = "auto", [RASTER_COMPUTE] = "compute", [RASTER_FIXED] = "fixed"};
    for (*raster = RASTER_AUTO; *raster < G_N_ELEMENTS(names); ++*raster)
        if (!text || g_str_equal(text, names[*raster]))
            return true;
    return error_set(error, ERROR_PARAMS, "--raster takes auto, compute or fixed, not \"%s\"", text);
}

static bool apply_host_memory(const char *text, struct limits *limits, struct error *error)
{
    int64_t bytes = 0;
    if (!options_parse_size("--host-memory", text, &bytes, error))
        return false;
    if (text && bytes < 4 * MIN_MEMORY_BYTES)
        return error_set(error, ERROR_PARAMS, "--host-memory must be at least 256M");
    memory_limit_set_host_bytes((uint64_t)bytes);
    limits->memory_bytes = MAX((int64_t)memory_limit_get_pool_bytes(MEMORY_REQUESTS), MIN_MEMORY_BYTES);
    return true;
}

static bool check_options(const struct serve_options *options, struct error *error)
{
    return options_check_range("--port", options->port, 0, UINT16_MAX, error) &&
           options_check_range("--heartbeat", options->heartbeat_seconds, 1, 3600, error) &&
           options_check_range("--max-connections", options->limits.connections, 1, 100000, error) &&
           (options->limits.memory_bytes >= MIN_MEMORY_BYTES ||
            error_set(error, ERROR_PARAMS, "--max-memory must be at least 64M")) &&
           ((uint64_t)options->limits.memory_bytes <= memory_limit_get_host_bytes() ||
            error_set(error, ERROR_PARAMS,
                      "--max-memory exceeds the host memory of %" G_GUINT64_FORMAT " MiB",
                      memory_limit_get_host_bytes() >> 20)) &&
           (!options->merge || options->models ||
            error_set(error, ERROR_PARAMS, "--merge needs at least one MODEL")) &&
           (!options->certificate == !options->key ||
            error_set(error, ERROR_PARAMS, "TLS needs both --tls-cert and --tls-key"));
}

bool serve_options_parse(struct serve_options *options, int argc, char **argv)
{
    *options = (struct serve_options){.port = 8080, .heartbeat_seconds = 20, .limits = DEFAULT_LIMITS};
    g_autofree char *raster = NULL, *upload = NULL, *disk = NULL, *memory = NULL, *gpu_memory = NULL,
                    *host_memory = NULL;
    const GOptionEntry entries[] = {
        {"merge", 0, 0, G_OPTION_ARG_NONE, &options->merge,
         "Serve the models as the layers of one scene, named after the first", NULL},
        {"host", 0, 0, G_OPTION_ARG_FILENAME, &options->host, "The address to listen on (127.0.0.1)",
         "ADDRESS"},
        {"port", 0, 0, G_OPTION_ARG_INT, &options->port, "The port; 0 picks a free one (8080)", "PORT"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &options->data, DATA_DIRECTORY_HELP, "DIR"},
        {"gpu", 0, 0, G_OPTION_ARG_FILENAME, &options->gpu, GPU_HELP, "DEVICE"},
        {"raster", 0, 0, G_OPTION_ARG_FILENAME, &raster, RASTER_HELP, "KIND"},
        {"gpu-memory", 0, 0, G_OPTION_ARG_FILENAME, &gpu_memory, GPU_MEMORY_HELP, "SIZE"},
        {"window", 0, 0, G_OPTION_ARG_NONE, &options->window, "Also show the newest frame in a window", NULL},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->token_file,
         "Read the token from FILE instead of SHADECAST_TOKEN", "FILE"},
        {"view-token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->view_token_file,
         "Read a token that may only view and capture from FILE instead of SHADECAST_VIEW_TOKEN", "FILE"},
        {"tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &options->certificate,
         "Serve HTTPS with this PEM certificate chain", "FILE"},
        {"tls-key", 0, 0, G_OPTION_ARG_FILENAME, &options->key, "The certificate's PEM key", "FILE"},
        {"allow-origin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->origins,
         "Let pages from ORIGIN use the server; may be repeated", "ORIGIN"},
        {"max-connections", 0, 0, G_OPTION_ARG_INT64, &options->limits.connections,
         "Connections open at once (1000)", "N"},
        {"host-memory", 0, 0, G_OPTION_ARG_FILENAME, &host_memory,
         "The memory by which pools and caches are sized (the machine's or the container's)", "SIZE"},
        {"max-memory", 0, 0, G_OPTION_ARG_FILENAME, &memory,
         "The memory for all clients' requests and replies together (1.5G, or a quarter of --host-memory if "
         "less)",
         "SIZE"},
        {"max-upload", 0, 0, G_OPTION_ARG_FILENAME, &upload, "The size of one uploaded model (8G)", "SIZE"},
        {"max-disk", 0, 0, G_OPTION_ARG_FILENAME, &disk, "The size of all uploaded models together (100G)",
         "SIZE"},
        {"heartbeat", 0, 0, G_OPTION_ARG_INT, &options->heartbeat_seconds,
         "Ping an idle socket after this long, and drop it after three times as long (20)", "SECONDS"},
        {"until-eof", 0, 0, G_OPTION_ARG_NONE, &options->until_eof,
         "Stop when the pipe on standard input closes, so as not to outlive a script", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct cli_usage usage = {
        .arguments = "[MODEL|FOLDER]...",
        .summary = "Serves the models, and the built-in city \"demo\", to browsers and scripts.",
        .entries = entries,
        .registry = &options->registry,
        .positional = &options->models,
    };
    if (!options_parse(&usage, argc, argv))
        return false;
    if (!options->host)
        options->host = g_strdup("127.0.0.1");
    struct error error;
    bool valid = parse_raster(raster, &options->raster, &error) &&
                 apply_host_memory(host_memory, &options->limits, &error) &&
                 options_parse_size("--max-upload", upload, &options->limits.upload_bytes, &error) &&
                 options_parse_size("--max-disk", disk, &options->limits.disk_bytes, &error) &&
                 options_parse_size("--max-memory", memory, &options->limits.memory_bytes, &error) &&
                 options_parse_size("--gpu-memory", gpu_memory, &options->gpu_memory_bytes, &error) &&
                 (!gpu_memory || options->gpu_memory_bytes >= MIB ||
                  error_set(&error, ERROR_PARAMS, "--gpu-memory must be at least 1M")) &&
                 check_options(options, &error);
    options->limits.payload_bytes = options->limits.memory_bytes / 4;
    if (!valid)
        log_error("%s", error.message);
    return valid;
}

void serve_options_clear(struct serve_options *options)
{
    g_strfreev(options->models);
    g_strfreev(options->origins);
    g_free(options->host);
    g_free(options->data);
    g_free(options->gpu);
    g_free(options->certificate);
    g_free(options->key);
    g_free(options->token_file);
    g_free(options->view_token_file);
}
