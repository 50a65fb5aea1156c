/* Tests the importer's sandbox in a child process. */
#include "tests/support/reader_fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "server/import/sandbox.h"

/* Returns the exit status of `function`. */
static int run_in_sandbox(const char *root, int (*function)(void))
{
    pid_t child = fork();
    if (child == 0) {
        struct error error;
        _exit(sandbox_enter(root, 0, &error) ? function() : 100);
    }
    int status = 0;
    waitpid(child, &status, 0);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool is_denied(long result)
{
    return result < 0 && (errno == EPERM || errno == EACCES);
}

/* Returns the 1-based index of the first false element, or 0 if there is none. */
static int find_first_failure(const bool *checks, size_t count)
{
    const bool *failure = memchr(checks, false, count);
    return failure ? (int)(failure - checks) + 1 : 0;
}

static void run_empty_thread(G_GNUC_UNUSED void *unused)
{
}

static int check_syscalls(void)
{
    const char *file = get_scratch_path("upload/model");
    uv_thread_t thread;
    const bool checks[] = {
        open(file, O_RDONLY) >= 0,
        uv_thread_create(&thread, run_empty_thread, NULL) == 0 && uv_thread_join(&thread) == 0,
        is_denied(socket(AF_INET, SOCK_STREAM, 0)),
        is_denied(socket(AF_UNIX, SOCK_STREAM, 0)),
        is_denied(open(file, O_WRONLY)),
        is_denied(open(file, O_RDONLY | O_TRUNC)),
        is_denied(open(get_scratch_path("upload/new"), O_RDONLY | O_CREAT, 0600)),
        is_denied(unlink(file)),
        is_denied(kill(getpid(), 0)),
        is_denied(execv(get_scratch_path("no-such-program"), (char *[]){"program", NULL})),
        is_denied(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)),
    };
    return find_first_failure(checks, sizeof checks);
}

static int check_path_access(void)
{
    const bool checks[] = {
        open(get_scratch_path("upload/model"), O_RDONLY) >= 0,
        is_denied(open(get_scratch_path("private"), O_RDONLY)),
        is_denied(open(get_scratch_path("upload/../private"), O_RDONLY)),
        is_denied(open(get_scratch_path("upload/link"), O_RDONLY)),
    };
    return find_first_failure(checks, sizeof checks);
}

static int set_up_files(void **state)
{
    reader_fixture_set_up(state);
    mkdir(get_scratch_path("upload"), 0700);
    write_scratch_file("upload/model", "model", -1);
    return symlink(write_scratch_file("private", "private", -1), get_scratch_path("upload/link"));
}

static void test_sandbox_allows_only_reads_and_threads(G_GNUC_UNUSED void **state)
{
    assert_int_equal(run_in_sandbox(NULL, check_syscalls), 0);
}

static void test_sandbox_restricts_reads_to_root(G_GNUC_UNUSED void **state)
{
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0)
        skip();
    assert_int_equal(run_in_sandbox(get_scratch_path("upload"), check_path_access), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sandbox_allows_only_reads_and_threads),
        cmocka_unit_test(test_sandbox_restricts_reads_to_root),
    };
    return cmocka_run_group_tests(tests, set_up_files, reader_fixture_tear_down);
}
