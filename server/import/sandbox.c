#include "server/import/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/model_dependencies.h"
#include "common/protocol/importer_protocol.h"

#define NICENESS 5 /* below the server's scheduling priority */

/* GLib and C++ both abort when an allocation fails, with errno still ENOMEM. */
static void on_abort(int signal_number)
{
    if (errno == ENOMEM) /* NOLINT(bugprone-signal-handler): POSIX lets a handler read errno */
        _exit(IMPORTER_OUT_OF_MEMORY);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Printing GLib's message would overwrite errno before on_abort reads it. */
static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (strstr(message, "failed to allocate"))
        _exit(IMPORTER_OUT_OF_MEMORY);
    g_log_default_handler(domain, level, message, data);
}

static void limit_resources(uint64_t memory_bytes)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Make the OOM killer select this process instead of the server. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    signal(SIGABRT, on_abort);
    signal(SIGTRAP, on_abort);
    signal(SIGSEGV, on_abort);
#ifdef SANITIZED
    memory_bytes = 0; /* sanitizers map terabytes */
#endif
    if (memory_bytes > 0)
        setrlimit(RLIMIT_DATA, &(struct rlimit){memory_bytes, memory_bytes});
}

/* `path` is a file or a directory, and may be relative to this program's directory. */
static void allow_path(int ruleset, const char *path, uint64_t extra_access)
{
    g_autofree char *absolute = model_dependencies_build_program_path(path);
    struct landlock_path_beneath_attr rule = {
        .allowed_access = LANDLOCK_ACCESS_FS_READ_FILE | extra_access |
                          (g_file_test(absolute, G_FILE_TEST_IS_DIR) ? LANDLOCK_ACCESS_FS_READ_DIR : 0),
        .parent_fd = open(absolute, O_PATH | O_CLOEXEC),
    };
    if (rule.parent_fd < 0)
        return;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

/* `program`, which may be NULL, is the file that the process will execute. */
static bool restrict_file_access(const char *root, const char *program, struct error *error)
{
    static const char *const LIBRARY_PATHS[] = {"/usr/lib", "/usr/lib64", "/usr/local/lib", "../lib"};
    static const char *const DATA_PATHS[] = {"/etc/ld.so.cache", "/usr/share/proj", "../share/proj",
                                             "/usr/share/gdal", "/usr/share/nodejs"};
    /* All access rights of Landlock ABI version 1. */
    struct landlock_ruleset_attr handled = {.handled_access_fs = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return true; /* no Landlock; file_resolver.c still enforces the root */
    g_autofree char *absolute_root = g_canonicalize_filename(root, NULL);
    allow_path(ruleset, absolute_root, 0);
    /* Executing a program also executes the dynamic linker. */
    for (size_t i = 0; i < G_N_ELEMENTS(LIBRARY_PATHS); i++)
        allow_path(ruleset, LIBRARY_PATHS[i], program ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(DATA_PATHS); i++)
        allow_path(ruleset, DATA_PATHS[i], 0);
    if (program)
        allow_path(ruleset, program, LANDLOCK_ACCESS_FS_EXECUTE);
    bool confined = syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
                    error_set(error, ERROR_SYSTEM, "cannot restrict the importer to %s with Landlock: %s",
                              root, g_strerror(errno));
    close(ruleset);
    return confined;
}

static void allow_syscalls(scmp_filter_ctx filter, const char *names)
{
    g_auto(GStrv) calls = g_strsplit(names, " ", -1);
    for (char **name = calls; *name; name++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
}

/* What starting a program needs, and the event loop of Node.js. */
static void allow_runtime_syscalls(scmp_filter_ctx filter)
{
    allow_syscalls(filter,
                   "execve arch_prctl set_tid_address capget getppid dup dup2 dup3 pipe2 eventfd2 poll ppoll "
                   "epoll_create1 epoll_ctl epoll_wait epoll_pwait pkey_alloc pkey_mprotect");
    static const scmp_datum_t REQUESTS[] = {FIONBIO, FIOCLEX, TCGETS};
    for (size_t i = 0; i < G_N_ELEMENTS(REQUESTS); i++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1, SCMP_A1(SCMP_CMP_EQ, REQUESTS[i], 0));
}

static void allow_basic_syscalls(scmp_filter_ctx filter)
{
    static const char names[] =
        "read readv pread64 write writev lseek close fcntl getdents64 getcwd "
        "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 "
        "readlink readlinkat memfd_create ftruncate "
        "brk mmap munmap mremap mprotect madvise "
        "futex rseq set_robust_list sched_yield sched_getaffinity "
        "clock_gettime clock_getres gettimeofday nanosleep clock_nanosleep restart_syscall "
        "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack exit exit_group "
        "getpid gettid getuid geteuid getgid getegid getrandom getrusage getrlimit "
        "uname sysinfo wait4";
    allow_syscalls(filter, names);
}

static bool install_seccomp_filter(bool will_execute, struct error *error)
{
    const scmp_datum_t write_flags = O_ACCMODE | O_CREAT | O_TRUNC;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    allow_basic_syscalls(filter);
    if (will_execute)
        allow_runtime_syscalls(filter);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(open), 1,
                     SCMP_A1(SCMP_CMP_MASKED_EQ, write_flags, O_RDONLY));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                     SCMP_A2(SCMP_CMP_MASKED_EQ, write_flags, O_RDONLY));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                     SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD));
    /* seccomp cannot inspect clone3's flags, which are in memory. On ENOSYS the C library falls back to
     * clone. */
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
                     SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1, SCMP_A2(SCMP_CMP_EQ, 0, 0));
    int result = seccomp_load(filter);
    seccomp_release(filter);
    return result == 0 || error_set(error, ERROR_SYSTEM, "cannot restrict the importer with seccomp: %s",
                                    g_strerror(-result));
}

static bool confine_process(const char *root, const char *program, uint64_t memory_bytes, struct error *error)
{
    limit_resources(memory_bytes);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (!root || restrict_file_access(root, program, error)) &&
           install_seccomp_filter(program != NULL, error);
}

bool sandbox_enter(const char *root, uint64_t memory_bytes, struct error *error)
{
    return confine_process(root, NULL, memory_bytes, error);
}

void sandbox_execute_program(char *const *arguments, const char *root, uint64_t memory_bytes)
{
    if (confine_process(root, arguments[0], memory_bytes, &(struct error){0}))
        execve(arguments[0], arguments, (char *[]){NULL});
}
