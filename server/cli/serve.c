/* `serve`: starts the subsystems in dependency order, runs the event loop, and stops them in reverse
 * order. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/log.h"
#include "server/api/method_table.h"
#include "server/cli/commands.h"
#include "server/cli/merged_scene.h"
#include "server/cli/options.h"
#include "server/cli/serve_options.h"
#include "server/http/http_server.h"
#include "server/registry/scene_registry.h"
#include "server/session/service.h"
#include "server/storage/data_directory.h"
#include "server/storage/token.h"

enum { GC_INTERVAL_MS = 60 * 60 * 1000, MIN_SAFE_TOKEN_BYTES = 16, RESERVED_DESCRIPTORS = 256 };

struct serve_context {
    struct serve_options options;
    char *data_directory, *token, *view_token;
    bool token_is_persisted;
    uv_loop_t loop;
    struct scene_registry *registry;
    struct http_server *http;
    struct service *service;
    uv_signal_t terminate, interrupt;
    uv_poll_t input;
    uv_timer_t gc_timer;
    uv_work_t gc_work;
    bool stopping;
    int status;
};

static bool read_tokens(struct serve_context *server, struct error *error)
{
    if (!token_read(server->options.token_file, "SHADECAST_TOKEN", &server->token, error) ||
        !token_read(server->options.view_token_file, "SHADECAST_VIEW_TOKEN", &server->view_token, error))
        return false;
    server->token_is_persisted = !server->token;
    if (server->token_is_persisted)
        server->token = token_load_or_create(server->data_directory, error);
    return server->token &&
           (g_strcmp0(server->token, server->view_token) != 0 ||
            error_set(error, ERROR_PARAMS, "the view token must differ from the full token"));
}

/* Sets RLIMIT_NOFILE to allow a socket and a file per connection, and the scenes' files. A very high limit is
 * lowered, because libwebsockets sizes its tables by it. */
static void set_descriptor_limit(struct limits *limits)
{
    const rlim_t fixed = RESERVED_DESCRIPTORS + HTTP_OVERFLOW_CONNECTIONS;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t needed = 2 * limits->connections + fixed;
    files.rlim_cur = MIN(needed + SCENE_REGISTRY_DESCRIPTORS, files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur >= needed)
        return;
    limits->connections = MAX(((int64_t)files.rlim_cur - (int64_t)fixed) / 2, 1);
    log_warning("RLIMIT_NOFILE allows only %" PRId64 " connections", limits->connections);
}

static bool open_registry(struct serve_context *server, struct error *error)
{
    server->options.registry.data_directory = server->data_directory;
    /* A private server shares standard error with its only client, which reports the error itself. */
    server->options.registry.suppress_error_log = server->options.until_eof;
    server->registry = scene_registry_create(&server->loop, &server->options.registry, error);
    if (server->registry && server->options.merge) {
        g_autofree char *path =
            merged_scene_write_file(server->data_directory, server->options.models, error);
        return path && scene_registry_add_path(server->registry, path, error);
    }
    for (char **model = server->options.models; server->registry && model && *model; model++)
        if (!scene_registry_add_path(server->registry, *model, error))
            return false;
    return server->registry;
}

static bool open_http_server(struct serve_context *server, struct error *error)
{
    const struct serve_options *serve_options = &server->options;
    struct http_server_options options = {
        .loop = &server->loop,
        .host = serve_options->host,
        .port = serve_options->port,
        .certificate = serve_options->certificate,
        .key = serve_options->key,
        .token = server->token,
        .view_token = server->view_token,
        .origins = serve_options->origins,
        .heartbeat_seconds = serve_options->heartbeat_seconds,
        .data_directory = server->data_directory,
        .limits = serve_options->limits,
        .registry = server->registry,
    };
    server->http = http_server_create(&options, error);
    return server->http;
}

static void on_http_closed(void *user)
{
    struct serve_context *server = user;
    service_destroy(server->service);
    scene_registry_close(server->registry);
    uv_close((uv_handle_t *)&server->terminate, NULL);
    uv_close((uv_handle_t *)&server->interrupt, NULL);
}

static void on_drained(void *user)
{
    struct serve_context *server = user;
    http_server_close(server->http, on_http_closed, server);
}

static void stop_server(void *user)
{
    struct serve_context *server = user;
    if (server->stopping)
        return;
    server->stopping = true;
    uv_close((uv_handle_t *)&server->gc_timer, NULL);
    if (server->input.data)
        uv_close((uv_handle_t *)&server->input, NULL);
    http_server_stop_accepting(server->http);
    service_drain(server->service, on_drained, server);
}

static void on_signal(uv_signal_t *handle, int signal_number)
{
    struct serve_context *server = handle->data;
    if (server->stopping && signal_number == SIGINT)
        _exit(128 + SIGINT);
    if (signal_number == SIGINT)
        log_info("finishing the accepted captures; Ctrl+C again stops at once");
    stop_server(server);
}

/* EOF means that the parent process is gone. Its sockets close too, which cancels its queued captures. */
static void on_input_closed(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    char ignored[256];
    if (read(STDIN_FILENO, ignored, sizeof ignored) <= 0)
        stop_server(poll->data);
}

static void warn_if_insecure(const struct serve_context *server)
{
    if (http_server_is_loopback(server->http))
        return;
    if (!server->options.certificate)
        log_warning("listening beyond loopback without TLS: tokens and images are sent unencrypted. "
                    "Use --tls-cert and --tls-key, or a TLS proxy");
    if (strlen(server->token) < MIN_SAFE_TOKEN_BYTES ||
        (server->view_token && strlen(server->view_token) < MIN_SAFE_TOKEN_BYTES))
        log_warning("a token of under %d characters can be guessed", MIN_SAFE_TOKEN_BYTES);
}

static void on_ready(void *user, const struct error *error)
{
    struct serve_context *server = user;
    if (error) {
        server->status = cli_report_error(error);
        stop_server(server);
    }
    if (server->stopping)
        return;
    http_server_start(server->http, server->service);
    warn_if_insecure(server);
    g_autofree char *escaped = g_uri_escape_string(server->token, NULL, FALSE);
    printf("%s%s%s\n", http_server_get_address(server->http), server->token_is_persisted ? "#token=" : "",
           server->token_is_persisted ? escaped : "");
    (void)fflush(stdout);
}

static void collect_garbage(uv_work_t *work)
{
    const struct serve_context *server = work->data;
    data_directory_collect_garbage(server->data_directory);
}

static void on_garbage_collected(uv_work_t *work, int status);

static void on_gc_timer(uv_timer_t *timer)
{
    struct serve_context *server = timer->data;
    uv_queue_work(&server->loop, &server->gc_work, collect_garbage, on_garbage_collected);
}

static void on_garbage_collected(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct serve_context *server = work->data;
    if (!server->stopping)
        uv_timer_start(&server->gc_timer, on_gc_timer, GC_INTERVAL_MS, 0);
}

static void watch_events(struct serve_context *server)
{
    uv_signal_init(&server->loop, &server->terminate);
    uv_signal_init(&server->loop, &server->interrupt);
    uv_timer_init(&server->loop, &server->gc_timer);
    server->terminate.data = server->interrupt.data = server->gc_timer.data = server->gc_work.data = server;
    uv_signal_start(&server->terminate, on_signal, SIGTERM);
    uv_signal_start(&server->interrupt, on_signal, SIGINT);
    uv_timer_start(&server->gc_timer, on_gc_timer, 0, 0);
    if (!server->options.until_eof)
        return;
    if (uv_poll_init(&server->loop, &server->input, STDIN_FILENO) != 0) {
        log_warning("--until-eof does nothing: standard input is not a pipe");
        return;
    }
    server->input.data = server;
    uv_poll_start(&server->input, UV_READABLE, on_input_closed);
}

static bool start_server(struct serve_context *server, struct error *error)
{
    set_descriptor_limit(&server->options.limits);
    server->data_directory = data_directory_open(server->options.data, error);
    if (!server->data_directory || !read_tokens(server, error) || !open_registry(server, error) ||
        !open_http_server(server, error))
        return false;
    watch_events(server);
    if (server->options.models ||
        !server->options.until_eof) /* a private server may never load the demo scene */
        scene_registry_preload_scenes(server->registry);
    struct render_queue_options render_options = {
        .context = {.gpu = server->options.gpu, .window = server->options.window},
        .raster = server->options.raster,
        .gpu_memory_bytes = (size_t)server->options.gpu_memory_bytes,
        .user = server,
        .on_ready = on_ready,
        .on_window_closed = stop_server,
    };
    server->service = service_create(&(struct service_options){
        .loop = &server->loop,
        .registry = server->registry,
        .data_directory = server->data_directory,
        .limits = server->options.limits,
        .method_tables = api_method_tables,
        .render = render_options,
    });
    return true;
}

static void run_server(struct serve_context *server)
{
    struct error error;
    uv_loop_init(&server->loop);
    if (!start_server(server, &error)) {
        server->status = cli_report_error(&error);
        g_clear_pointer(&server->registry, scene_registry_close);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    g_clear_pointer(&server->http, http_server_free);
    uv_loop_close(&server->loop);
    g_free(server->data_directory);
    g_free(server->token);
    g_free(server->view_token);
}

int cli_run_serve(int argc, char **argv)
{
    struct serve_context server = {0};
    if (serve_options_parse(&server.options, argc, argv))
        run_server(&server);
    else
        server.status = EXIT_USAGE;
    serve_options_clear(&server.options);
    return server.status;
}
