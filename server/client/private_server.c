#include "server/client/private_server.h"

#include <limits.h>
#include <unistd.h>

#include "server/storage/token.h"

struct private_server {
    uv_process_t process;
    uv_pipe_t input, output;
    int open_handles;
    bool running, output_complete;
    char buffer[256];
    GString *url;
};

static char **build_serve_arguments(const char *program, const struct client_options *options)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, program, "serve", "--port", "0", "--until-eof", NULL);
    const char *forwarded_options[][2] = {{"--data", options->data},
                                          {"--gpu", options->gpu},
                                          {"--gpu-memory", options->gpu_memory},
                                          {"--raster", options->raster}};
    for (size_t i = 0; i < G_N_ELEMENTS(forwarded_options); i++)
        if (forwarded_options[i][1])
            g_strv_builder_add_many(arguments, forwarded_options[i][0], forwarded_options[i][1], NULL);
    if (options->merge)
        g_strv_builder_add(arguments, "--merge");
    g_strv_builder_add(arguments, "--");
    if (options->models)
        g_strv_builder_addv(arguments, (const char **)options->models);
    return g_strv_builder_end(arguments);
}

static void on_process_exit(uv_process_t *process, G_GNUC_UNUSED int64_t status, G_GNUC_UNUSED int signal)
{
    struct private_server *server = process->data;
    server->running = false;
}

static void on_allocate(uv_handle_t *handle, G_GNUC_UNUSED size_t suggested, uv_buf_t *buffer)
{
    struct private_server *server = handle->data;
    *buffer = uv_buf_init(server->buffer, sizeof server->buffer);
}

static void on_output(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct private_server *server = stream->data;
    if (size > 0)
        g_string_append_len(server->url, buffer->base, size);
    server->output_complete = size < 0 || strchr(server->url->str, '\n');
    if (server->output_complete)
        uv_read_stop(stream);
}

static int spawn_server(struct private_server *server, uv_loop_t *loop, const struct client_options *options,
                        const char *token)
{
    char program[PATH_MAX] = "shadecast";
    uv_exepath(program, &(size_t){sizeof program});
    g_auto(GStrv) arguments = build_serve_arguments(program, options);
    g_auto(GStrv) environment = g_environ_unsetenv(
        g_environ_setenv(g_get_environ(), "SHADECAST_TOKEN", token, TRUE), "SHADECAST_VIEW_TOKEN");
    uv_stdio_container_t streams[] = {
        {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE, .data.stream = (uv_stream_t *)&server->input},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&server->output},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    /* Detached, so that SIGINT from the terminal reaches only this process. The server then sees EOF on its
     * pipe. */
    return uv_spawn(loop, &server->process,
                    &(uv_process_options_t){.file = program,
                                            .args = arguments,
                                            .env = environment,
                                            .flags = UV_PROCESS_DETACHED,
                                            .stdio = streams,
                                            .stdio_count = G_N_ELEMENTS(streams),
                                            .exit_cb = on_process_exit});
}

struct private_server *private_server_start(uv_loop_t *loop, const struct client_options *options,
                                            struct error *error)
{
    struct private_server *server = g_new0(struct private_server, 1);
    server->process.data = server->input.data = server->output.data = server;
    server->url = g_string_new(NULL);
    uv_pipe_init(loop, &server->input, 0);
    uv_pipe_init(loop, &server->output, 0);
    g_autofree char *token = token_generate();
    int status = spawn_server(server, loop, options, token);
    server->running = status == 0;
    if (server->running)
        uv_read_start((uv_stream_t *)&server->output, on_allocate, on_output);
    while (server->running && !server->output_complete)
        uv_run(loop, UV_RUN_ONCE);

    const char *end = strchr(server->url->str, '\n');
    if (end) {
        g_string_append_printf(g_string_truncate(server->url, end - server->url->str), "#token=%s", token);
        return server;
    }
    error_set(error, ERROR_SYSTEM, "the private server did not start%s%s", status ? ": " : "",
              status ? uv_strerror(status) : "");
    private_server_stop(server);
    return NULL;
}

const char *private_server_get_url(const struct private_server *server)
{
    return server->url->str;
}

static void on_closed(uv_handle_t *handle)
{
    struct private_server *server = handle->data;
    server->open_handles--;
}

void private_server_stop(struct private_server *server)
{
    uv_loop_t *loop = server->input.loop;
    server->open_handles = 3;
    uv_close((uv_handle_t *)&server->input, on_closed);
    while (server->running)
        uv_run(loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)&server->output, on_closed);
    uv_close((uv_handle_t *)&server->process, on_closed);
    while (server->open_handles)
        uv_run(loop, UV_RUN_NOWAIT);
    g_string_free(server->url, TRUE);
    g_free(server);
}
