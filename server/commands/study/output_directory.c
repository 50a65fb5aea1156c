/* The files are first written to a hidden staging directory. A new output directory is that one, renamed. In
 * an existing one they are exchanged by a detached process, which finishes even if the command is killed. */
#include "server/commands/study/output_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/commands/shared/termination_signals.h"
#include "server/storage/file_io.h"

#define MANIFEST "study-manifest.json"
#define MANIFEST_VERSION 1
#define STAGING_SUFFIX ".shadecast-partial"
/* The manifest during an exchange, which also lists the files that are being replaced. */
#define INTERIM_MANIFEST ".interim-manifest"
#define RELEASED_REPORT_MARK "<dt>Made with</dt><dd>shadecast "
#define RELEASED_NAMES                                                                                       \
    "^(index\\.html|overview\\.png|sun-hours\\.csv|shadows\\.csv|"                                           \
    "(plan-\\d{4}-\\d\\d-\\d\\d-\\d{4,6}[+-]\\d{4,6}|hours-\\d{4}-\\d\\d-\\d\\d(_\\d{4}-\\d\\d-\\d\\d)?)"    \
    "(-existing|-proposed|-change)?\\.png)$"

static bool set_system_error(struct error *error, const char *operation, const char *path, int code)
{
    return error_set(error, ERROR_SYSTEM, "cannot %s %s: %s", operation, path, g_strerror(code));
}

/* Returns the contents of a regular file, or NULL. */
static GBytes *read_regular_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    char *data;
    gsize size;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   g_file_get_contents(path, &data, &size, NULL)
               ? g_bytes_new_take(data, size)
               : NULL;
}

static json_t *compute_checksum(const uint8_t *data, size_t size)
{
    g_autofree char *checksum = g_compute_checksum_for_data(G_CHECKSUM_SHA256, data, size);
    return json_string(checksum);
}

static bool is_released_study(const char *directory)
{
    g_autoptr(GBytes) report = read_regular_file(directory, STUDY_REPORT);
    return report && strstr(g_bytes_get_data(report, NULL), RELEASED_REPORT_MARK);
}

/* Returns a new object with the checksum of each file that is the study's own, and true for its manifest. */
static json_t *find_own_files(const char *directory)
{
    g_autoptr(GBytes) text = read_regular_file(directory, MANIFEST);
    json_auto_t *manifest = text ? json_loads(g_bytes_get_data(text, NULL), 0, NULL) : NULL;
    json_t *files = NULL, *replaced = NULL;
    int version = 0;
    bool has_manifest = json_unpack(manifest, "{si so s?o}", "study_manifest", &version, "files", &files,
                                    "replaced", &replaced) == 0 &&
                        version == MANIFEST_VERSION;
    bool is_released = !text && is_released_study(directory);
    json_t *own_files = has_manifest ? json_pack("{sb}", MANIFEST, true) : json_object();
    g_autoptr(GDir) entries = has_manifest || is_released ? g_dir_open(directory, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        bool is_listed =
            is_released ? g_regex_match_simple(RELEASED_NAMES, name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)
                        : json_object_get(files, name) || json_object_get(replaced, name);
        g_autoptr(GBytes) content = is_listed ? read_regular_file(directory, name) : NULL;
        json_auto_t *checksum =
            content ? compute_checksum(g_bytes_get_data(content, NULL), g_bytes_get_size(content)) : NULL;
        if (checksum && (is_released || json_equal(checksum, json_object_get(files, name)) ||
                         json_equal(checksum, json_object_get(replaced, name))))
            json_object_set(own_files, name, checksum);
    }
    return own_files;
}

static bool check_name(const char *directory, const char *name, json_t *own_files, bool overwrite,
                       struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    if (json_object_get(own_files, name) || lstat(path, &status) != 0)
        return true;
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_EXISTS, "%s is a directory; choose another --out", path);
    return overwrite || error_set(error, ERROR_EXISTS,
                                  "%s exists, and is not as a study wrote it; choose another --out, or give "
                                  "--overwrite to replace it",
                                  path);
}

bool output_directory_check(const char *path, struct error *error)
{
    static const char *const names[] = {STUDY_REPORT, MANIFEST, "study.json", "sun-hours.csv", "shadows.csv"};
    json_auto_t *own_files = find_own_files(path);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (!check_name(path, names[i], own_files, false, error))
            return false;
    return true;
}

static bool write_file(const char *directory, const char *name, const void *data, size_t size,
                       struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GError) write_error = NULL;
    return g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_DURABLE, 0666,
                                    &write_error) ||
           error_set(error, ERROR_SYSTEM, "%s", write_error->message);
}

static bool write_manifest(const char *directory, const char *name, json_t *checksums, json_t *replaced,
                           struct error *error)
{
    json_auto_t *manifest = json_pack("{si sO sO*}", "study_manifest", MANIFEST_VERSION, "files", checksums,
                                      "replaced", replaced);
    g_autofree char *text = json_dumps(manifest, JSON_INDENT(1));
    return write_file(directory, name, text, strlen(text), error);
}

/* `own_files` is NULL for a new directory. */
static bool stage_files(const char *staging, const struct output_file *files, size_t count, json_t *own_files,
                        struct error *error)
{
    file_remove_tree(staging); /* left by a run that was killed */
    if (mkdir(staging, 0777) != 0)
        return set_system_error(error, "create the directory", staging, errno);
    json_auto_t *checksums = json_object();
    for (size_t i = 0; i < count; i++) {
        json_object_set_new(checksums, files[i].name, compute_checksum(files[i].data, files[i].size));
        if (!write_file(staging, files[i].name, files[i].data, files[i].size, error))
            return false;
    }
    return write_manifest(staging, MANIFEST, checksums, NULL, error) &&
           (!own_files || write_manifest(staging, INTERIM_MANIFEST, checksums, own_files, error));
}

/* Returns an errno, or 0. The report goes first and comes last, so not even a power failure leaves it beside
 * another study's files. It only makes system calls, as the child of a threaded process must. */
static int exchange_files(int directory, int staging, const struct output_file *files, size_t count,
                          json_t *own_files)
{
    if (renameat(staging, INTERIM_MANIFEST, directory, MANIFEST) != 0 ||
        (unlinkat(directory, STUDY_REPORT, 0) != 0 && errno != ENOENT))
        return errno;
    for (void *entry = json_object_iter(own_files); entry; entry = json_object_iter_next(own_files, entry))
        if (json_is_string(json_object_iter_value(entry)) &&
            unlinkat(directory, json_object_iter_key(entry), 0) != 0 && errno != ENOENT)
            return errno;
    for (size_t i = 0; i < count; i++)
        if (strcmp(files[i].name, STUDY_REPORT) != 0 &&
            renameat(staging, files[i].name, directory, files[i].name) != 0)
            return errno;
    if (renameat(staging, STUDY_REPORT, directory, STUDY_REPORT) != 0 ||
        renameat(staging, MANIFEST, directory, MANIFEST) != 0)
        return errno;
    unlinkat(directory, STAGING_SUFFIX, AT_REMOVEDIR);
    return 0;
}

static int exchange_files_detached(int directory, const struct output_file *files, size_t count,
                                   json_t *own_files)
{
    pid_t child = fork();
    if (child == 0) {
        setsid();
        _exit(exchange_files(directory, openat(directory, STAGING_SUFFIX, O_RDONLY | O_DIRECTORY), files,
                             count, own_files));
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

static bool replace_study(const char *path, int directory, const struct output_file *files, size_t count,
                          bool overwrite, struct error *error)
{
    json_auto_t *own_files = find_own_files(path);
    for (size_t i = 0; i <= count; i++)
        if (!check_name(path, i < count ? files[i].name : MANIFEST, own_files, overwrite, error))
            return false;
    g_autofree char *staging = g_build_filename(path, STAGING_SUFFIX, NULL);
    bool is_staged = stage_files(staging, files, count, own_files, error);
    int code = is_staged ? exchange_files_detached(directory, files, count, own_files) : 0;
    file_remove_tree(staging);
    return is_staged && (code == 0 || set_system_error(error, "replace the study in", path, code));
}

static bool create_study(const char *path, const char *parent, const struct output_file *files, size_t count,
                         struct error *error)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *staging = g_strdup_printf("%s/.%.200s" STAGING_SUFFIX, parent, name);
    bool is_created =
        stage_files(staging, files, count, NULL, error) &&
        (rename(staging, path) == 0 || set_system_error(error, "create the directory", path, errno));
    file_remove_tree(staging);
    return is_created;
}

bool output_directory_install(const char *path, const struct output_file *files, size_t count, bool overwrite,
                              struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!g_regex_match_simple("^[a-z0-9][a-z0-9._+-]*$", files[i].name,
                                  G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
            return error_set(error, ERROR_INTERNAL, "the server sent an invalid file name, \"%.100s\"",
                             files[i].name);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autofree char *absolute_path = g_canonicalize_filename(path, NULL);
    g_autofree char *locked_path = exists ? g_strdup(path) : g_path_get_dirname(absolute_path);
    int directory = g_mkdir_with_parents(locked_path, 0777) == 0
                        ? open(locked_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                        : -1;
    if (directory < 0)
        return set_system_error(error, "create the directory", path, errno);
    /* The lock serializes studies that share a staging directory. A file system without locks still works. */
    flock(directory, LOCK_EX);
    termination_signals_defer(NULL);
    bool is_installed = exists ? replace_study(path, directory, files, count, overwrite, error)
                               : create_study(absolute_path, locked_path, files, count, error);
    fsync(directory);
    close(directory);
    termination_signals_resume();
    return is_installed;
}
