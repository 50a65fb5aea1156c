#include "server/import/ifc_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/descriptor_io.h"
#include "common/base/model_dependencies.h"
#include "server/import/sandbox.h"

#define CHANNEL_DESCRIPTOR 3 /* as in readers/ifc/main.js */
#define MAX_IFC_BYTES (UINT32_C(2) << 30)

static struct {
    pid_t pid; /* 0 unless it is running */
    int channel;
    struct error start_error;
} process;

static void run_child(int channel, char *node, const char *script_directory, uint64_t memory_bytes)
{
    dup2(channel, CHANNEL_DESCRIPTOR);
    int null_device = open("/dev/null", O_RDWR);
    for (int descriptor = 0; descriptor < CHANNEL_DESCRIPTOR; descriptor++)
        dup2(null_device, descriptor);
    closefrom(CHANNEL_DESCRIPTOR + 1);
    /* The Node.js in the portable tarball may read its built-in modules from the working directory. */
    if (chdir(script_directory) == 0 && recv(CHANNEL_DESCRIPTOR, &(char){0}, 1, MSG_PEEK) == 1)
        sandbox_execute_program((char *[]){node, "--openssl-config=/nonexistent",
                                           g_build_filename(script_directory, "main.js", NULL), NULL},
                                script_directory, memory_bytes);
    _exit(EXIT_FAILURE);
}

void ifc_process_start(uint64_t memory_bytes)
{
    g_autofree char *node = model_dependencies_find_node(&process.start_error);
    g_autofree char *script_directory =
        node ? model_dependencies_find_ifc_scripts(&process.start_error) : NULL;
    if (!script_directory)
        return;
    int sockets[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 ? fork() : -1;
    if (pid == 0)
        run_child(sockets[1], node, script_directory, memory_bytes);
    if (pid < 0) {
        error_set(&process.start_error, ERROR_SYSTEM, "cannot start the IFC converter: %s",
                  g_strerror(errno));
        close(sockets[0]);
    }
    close(sockets[1]);
    signal(SIGPIPE, SIG_IGN);
    process.pid = MAX(pid, 0);
    process.channel = sockets[0];
}

void ifc_process_stop(void)
{
    if (process.pid == 0)
        return;
    close(process.channel);
    waitpid(process.pid, NULL, 0);
    process.pid = 0;
}

static bool read_all(void *data, size_t size)
{
    for (char *cursor = data; size > 0;) {
        ssize_t count = read(process.channel, cursor, size);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        cursor += MAX(count, 0);
        size -= (size_t)MAX(count, 0);
    }
    return true;
}

/* A message is a 32-bit size followed by that many bytes. */
static GBytes *receive_message(void)
{
    uint32_t size;
    if (!read_all(&size, sizeof size))
        return NULL;
    g_autofree void *data = g_malloc(size);
    return read_all(data, size) ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}

bool ifc_process_convert_file(GBytes *ifc, GBytes **summary, GBytes **glb, struct error *error)
{
    if (g_bytes_get_size(ifc) >= MAX_IFC_BYTES)
        return error_set(error, ERROR_LIMIT, "file size %zu exceeds IFC's limit of 2 GiB; split the model",
                         g_bytes_get_size(ifc));
    if (process.pid == 0 && process.start_error.code == 0)
        ifc_process_start(0);
    if (process.pid == 0) {
        *error = process.start_error;
        return false;
    }
    uint32_t size = (uint32_t)g_bytes_get_size(ifc);
    if (descriptor_write_all(process.channel, &size, sizeof size) &&
        descriptor_write_all(process.channel, g_bytes_get_data(ifc, NULL), size) &&
        (*summary = receive_message()) && (*glb = receive_message()))
        return true;
    ifc_process_stop();
    return error_set(error, ERROR_MODEL,
                     "the IFC converter ended without a result: it exceeded the memory limit or crashed, or "
                     "Node.js is older than 18");
}
