#include "server/registry/importer_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/protocol/importer_protocol.h"
#include "server/scene/prepared_model.h"

#define MAX_LOGGED_LINES 60

struct importer_process {
    pid_t pid; /* 0 unless the process is running, or has not been reaped */
    uv_signal_t child_signal;
    uv_pipe_t pipe;
    uv_timer_t timeout_timer;
    int open_handles;
    struct importer_listener listener;
    char *file_name;
    char *error_prefix; /* or NULL */
    uint64_t memory_bytes;
    unsigned timeout_seconds;
    char line_buffer[1024]; /* holds an incomplete line */
    size_t line_length;
    int logged_line_count;
    int64_t status;
    int signal;
    struct error error; /* code is 0 until a cause is known */
};

static void set_exit_error(struct importer_process *importer)
{
    struct error *error = &importer->error;
    const char *file = importer->file_name;
    if (importer->status == IMPORTER_OUT_OF_MEMORY)
        error_set(error, ERROR_LIMIT, "%s: the import exceeded the memory limit of %" G_GUINT64_FORMAT " MiB",
                  file, importer->memory_bytes >> 20);
    else if (importer->signal == SIGKILL)
        error_set(error, ERROR_LIMIT, "%s: the importer received SIGKILL, probably from the OOM killer",
                  file);
    else if (importer->signal != 0)
        error_set(error, ERROR_MODEL, "%s: the importer crashed (%s)", file, g_strsignal(importer->signal));
    else if (importer->status != 0)
        error_set(error, ERROR_MODEL, "%s: the importer exited with status %d; see the server's log", file,
                  (int)importer->status);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct importer_process *importer = handle->data;
    if (--importer->open_handles > 0)
        return;
    if (importer->error.code == 0)
        set_exit_error(importer);
    if (importer->error.code != 0 && importer->error_prefix)
        error_set(&importer->error, importer->error.code, "%s: %s", importer->error_prefix,
                  importer->error.message);
    importer->listener.done(importer->listener.context, importer->error.code != 0 ? &importer->error : NULL);
    g_free(importer->file_name);
    g_free(importer->error_prefix);
    g_free(importer);
}

static void close_process_handles(struct importer_process *importer)
{
    importer->pid = 0;
    uv_close((uv_handle_t *)&importer->child_signal, on_handle_closed);
    uv_close((uv_handle_t *)&importer->timeout_timer, on_handle_closed);
}

static void on_child_signal(uv_signal_t *handle, G_GNUC_UNUSED int signal_number)
{
    struct importer_process *importer = handle->data;
    int status = 0;
    if (waitpid(importer->pid, &status, WNOHANG) == 0)
        return;
    importer->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    importer->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    close_process_handles(importer);
}

/* A malicious model may have compromised the importer, so `line` is untrusted input. */
static void parse_line(struct importer_process *importer, char *line)
{
    char *rest = NULL;
    if (g_str_has_prefix(line, IMPORTER_PROGRESS)) {
        double fraction = g_ascii_strtod(line + strlen(IMPORTER_PROGRESS), &rest);
        if (fraction >= 0 && fraction <= 1)
            importer->listener.progress(importer->listener.context,
                                        g_strcanon(g_strchug(rest), G_CSET_a_2_z " ", '?'), fraction);
    } else if (g_str_has_prefix(line, IMPORTER_FAILED)) {
        gint64 code = g_ascii_strtoll(line + strlen(IMPORTER_FAILED), &rest, 10);
        error_set(&importer->error,
                  code == ERROR_LIMIT || code == ERROR_SYSTEM || code == ERROR_NO_SPACE
                      ? (enum error_code)code
                      : ERROR_MODEL,
                  "%s", g_strchug(rest));
    } else if (*line && importer->logged_line_count++ < MAX_LOGGED_LINES) {
        log_warning("importer of %s: %s", importer->file_name, line);
    }
}

static void allocate_read_buffer(uv_handle_t *pipe, G_GNUC_UNUSED size_t suggested_size, uv_buf_t *buffer)
{
    struct importer_process *importer = pipe->data;
    *buffer = uv_buf_init(importer->line_buffer + importer->line_length,
                          (unsigned)(sizeof importer->line_buffer - importer->line_length));
}

static void on_stderr_read(uv_stream_t *pipe, ssize_t count, G_GNUC_UNUSED const uv_buf_t *buffer)
{
    struct importer_process *importer = pipe->data;
    if (count < 0) {
        uv_close((uv_handle_t *)pipe, on_handle_closed);
        return;
    }
    importer->line_length += (size_t)count;
    for (char *end; (end = memchr(importer->line_buffer, '\n', importer->line_length));) {
        *end++ = '\0';
        parse_line(importer, importer->line_buffer);
        importer->line_length -= (size_t)(end - importer->line_buffer);
        memmove(importer->line_buffer, end, importer->line_length);
    }
    importer->line_length %=
        sizeof importer->line_buffer; /* discards the start of a line that overflows the buffer */
}

static void on_timeout(uv_timer_t *timer)
{
    struct importer_process *importer = timer->data;
    error_set(&importer->error, ERROR_LIMIT, "%s: the import exceeded the timeout of %u s",
              importer->file_name, importer->timeout_seconds);
    importer_process_kill(importer);
}

static void on_started(uv_timer_t *timer)
{
    struct importer_process *importer = timer->data;
    uv_timer_start(timer, on_timeout, importer->timeout_seconds * UINT64_C(1000), 0);
    importer->listener.started(importer->listener.context);
}

static GPtrArray *build_arguments(const struct importer_options *options, const struct scene_source *source,
                                  const char *output_path)
{
    GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ptr_array_add(arguments, g_strdup(options->program));
    g_ptr_array_add(arguments, g_strdup_printf("--memory=%" G_GUINT64_FORMAT, options->memory_bytes));
    g_ptr_array_add(arguments,
                    g_strconcat("--unit=", g_ascii_dtostr(number, sizeof number, source->unit), NULL));
    if (source->up != UP_AUTOMATIC)
        g_ptr_array_add(arguments, g_strdup(source->up == UP_Y ? "--up=y" : "--up=z"));
    if (options->thread_count > 0)
        g_ptr_array_add(arguments, g_strdup_printf("--threads=%u", options->thread_count));
    if (source->tile)
        g_ptr_array_add(arguments, g_strconcat("--tile=", source->tile, NULL));
    if (*source->conversion.target) {
        g_ptr_array_add(arguments, g_strconcat("--source-crs=", source->conversion.source, NULL));
        g_ptr_array_add(arguments, g_strconcat("--target-crs=", source->conversion.target, NULL));
    }
    if (source->root)
        g_ptr_array_add(arguments, g_strconcat("--root=", source->root, NULL));
    g_ptr_array_add(arguments, g_strdup(source->path ? source->path : source->name));
    g_ptr_array_add(arguments, g_strdup(output_path));
    g_ptr_array_add(arguments, NULL);
    return arguments;
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

/* Duplicates the descriptors of `inputs` above the range that they get in the child, so that one dup2 cannot
 * overwrite the source of another. Returns an errno, or 0. */
static int duplicate_input_descriptors(const GPtrArray *inputs, GArray *descriptors)
{
    for (guint i = 0; i < inputs->len; i++) {
        int descriptor = fcntl(prepared_model_get_descriptor(inputs->pdata[i]), F_DUPFD_CLOEXEC,
                               IMPORTER_FIRST_INPUT_DESCRIPTOR + (int)inputs->len);
        if (descriptor < 0)
            return errno;
        g_array_append_val(descriptors, descriptor);
    }
    return 0;
}

/* Returns an errno, or 0. uv_spawn would fork, which blocks the event loop and the render thread for a time
 * that grows with the server's memory. The new session has no controlling terminal, so only the server
 * receives Ctrl-C. The importer sets PR_SET_PDEATHSIG to exit with its parent. */
static int spawn_process(pid_t *pid, char *const *arguments, int stderr_descriptor, const GPtrArray *inputs)
{
    g_autoptr(GArray) descriptors = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(descriptors, close_descriptor);
    int code = duplicate_input_descriptors(inputs, descriptors);
    if (code != 0)
        return code;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stderr_descriptor, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    for (guint i = 0; i < descriptors->len; i++)
        posix_spawn_file_actions_adddup2(&actions, g_array_index(descriptors, int, i),
                                         IMPORTER_FIRST_INPUT_DESCRIPTOR + (int)i);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    code = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* Returns a libuv error code, or 0. */
static int spawn_with_pipe(struct importer_process *importer, char *const *arguments, const GPtrArray *inputs)
{
    uv_file descriptors[2];
    int result = uv_pipe(descriptors, UV_NONBLOCK_PIPE, 0);
    if (result != 0)
        return result;
    uv_pipe_open(&importer->pipe, descriptors[0]);
    uv_signal_start(&importer->child_signal, on_child_signal, SIGCHLD);
    result = uv_translate_sys_error(spawn_process(&importer->pid, arguments, descriptors[1], inputs));
    close(descriptors[1]);
    return result;
}

struct importer_process *importer_process_start(uv_loop_t *loop, const struct importer_options *options,
                                                const struct scene_source *source, const GPtrArray *inputs,
                                                const char *output_path, struct importer_listener listener)
{
    struct importer_process *importer = g_new(struct importer_process, 1);
    *importer = (struct importer_process){.open_handles = 3,
                                          .listener = listener,
                                          .error_prefix = source->tile ? g_strdup(source->name) : NULL,
                                          .file_name =
                                              g_path_get_basename(source->path ? source->path : source->name),
                                          .memory_bytes = options->memory_bytes,
                                          .timeout_seconds = options->timeout_seconds};
    uv_pipe_init(loop, &importer->pipe, 0);
    uv_timer_init(loop, &importer->timeout_timer);
    uv_signal_init(loop, &importer->child_signal);
    importer->child_signal.data = importer->pipe.data = importer->timeout_timer.data = importer;

    g_autoptr(GPtrArray) arguments = build_arguments(options, source, output_path);
    int result = spawn_with_pipe(importer, (char **)arguments->pdata, inputs);
    if (result == 0) {
        uv_read_start((uv_stream_t *)&importer->pipe, allocate_read_buffer, on_stderr_read);
        uv_timer_start(&importer->timeout_timer, on_started, 0, 0);
    } else {
        error_set(&importer->error, ERROR_SYSTEM, "cannot start the importer: %s", uv_strerror(result));
        uv_close((uv_handle_t *)&importer->pipe, on_handle_closed);
        close_process_handles(importer);
    }
    return importer;
}

void importer_process_kill(struct importer_process *importer)
{
    if (importer->pid > 0)
        kill(importer->pid, SIGKILL);
}
