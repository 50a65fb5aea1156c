#include "server/commands/shared/views_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/protocol/jsonrpc.h"
#include "common/view/view.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Half the message limit, which reserves space for the rest of the request. */
enum { MAX_LINE_BYTES = LIMIT_MESSAGE_BYTES / 2, POLL_TIMEOUT_MS = 2 };

struct views_file {
    char *name;
    int descriptor;
    json_t *base;
    size_t size, consumed; /* `size` is 0 for a pipe */
    struct timespec modification_time;
    char buffer[64 * 1024];
    size_t start, end;
    GString *text; /* the current line, truncated to MAX_LINE_BYTES + 1 */
    bool after_carriage_return, at_eof;
    size_t line_count, view_count;
};

struct views_file *views_file_open(const char *path, json_t *base, struct error *error)
{
    bool is_stdin = g_str_equal(path, "-");
    int descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        error_set(error, ERROR_SYSTEM, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    struct views_file *file = g_new0(struct views_file, 1);
    file->name = g_strdup(is_stdin ? "standard input" : path);
    file->descriptor = descriptor;
    file->base = base;
    file->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    file->modification_time = status.st_mtim;
    file->text = g_string_new(NULL);
    return file;
}

/* Moves bytes from `buffer` to `text`. Returns true when the line is complete. */
static bool buffer_line(struct views_file *file)
{
    while (file->start < file->end) {
        char byte = file->buffer[file->start++];
        bool is_crlf_tail = byte == '\n' && file->after_carriage_return;
        file->after_carriage_return = byte == '\r';
        file->consumed++;
        if (is_crlf_tail)
            continue;
        if (byte == '\n' || byte == '\r')
            return true;
        if (file->text->len <= MAX_LINE_BYTES)
            g_string_append_c(file->text, byte);
    }
    return file->at_eof && file->text->len;
}

static json_t *parse_view(const struct views_file *file, const char *text, size_t size, struct error *error)
{
    if (file->text->len > MAX_LINE_BYTES) {
        error_set(error, ERROR_LIMIT, "the line exceeds the limit of %d bytes", MAX_LINE_BYTES);
        return NULL;
    }
    if (!g_utf8_validate_len(text, size, NULL)) {
        error_set(error, ERROR_PARSE, "the line is not valid UTF-8; save the file as UTF-8");
        return NULL;
    }
    json_auto_t *patch = jsonrpc_parse_json(text, size, error);
    if (!json_is_object(patch)) {
        error_set(error, ERROR_PARSE, "%s%seach line must be one whole JSON object",
                  patch ? "" : error->message, patch ? "" : "; ");
        return NULL;
    }
    json_t *view = file->base ? json_deep_copy(file->base) : json_object();
    view_update_json(view, patch);
    return view;
}

/* Returns false for a blank line. Concatenated files can have a byte-order mark on any line. */
static bool parse_line(struct views_file *file, struct view_line *line)
{
    size_t skipped = g_str_has_prefix(file->text->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *text = file->text->str + skipped;
    size_t size = file->text->len - skipped;
    bool blank = strspn(text, " \t") == size && file->text->len <= MAX_LINE_BYTES;
    line->line_number = ++file->line_count;
    if (!blank) {
        line->index = file->view_count++;
        line->view = parse_view(file, text, size, &line->error);
    }
    g_string_truncate(file->text, 0);
    return !blank;
}

static bool has_changed_since_open(const struct views_file *file)
{
    struct stat status;
    return file->size && fstat(file->descriptor, &status) == 0 &&
           ((size_t)status.st_size != file->size || status.st_mtim.tv_sec != file->modification_time.tv_sec ||
            status.st_mtim.tv_nsec != file->modification_time.tv_nsec);
}

enum views_status views_file_read_line(struct views_file *file, struct view_line *line)
{
    line->view = NULL;
    for (;;) {
        while (buffer_line(file))
            if (parse_line(file, line))
                return VIEWS_LINE;
        if (file->at_eof)
            return VIEWS_END;
        if (poll(&(struct pollfd){.fd = file->descriptor, .events = POLLIN}, 1, POLL_TIMEOUT_MS) <= 0)
            return VIEWS_WAITING;
        ssize_t size = TEMP_FAILURE_RETRY(read(file->descriptor, file->buffer, sizeof file->buffer));
        if (size < 0) {
            error_set(&line->error, ERROR_SYSTEM, "cannot read %s: %s", file->name, g_strerror(errno));
            return VIEWS_FAILED;
        }
        /* A change after the last byte was read is harmless: every line came from the earlier content. */
        if ((size > 0 || file->consumed < file->size) && has_changed_since_open(file)) {
            error_set(&line->error, ERROR_SYSTEM, "%s changed during the run; run the command again",
                      file->name);
            return VIEWS_FAILED;
        }
        file->start = 0;
        file->end = (size_t)size;
        file->at_eof = size == 0;
    }
}

const char *views_file_get_name(const struct views_file *file)
{
    return file->name;
}

size_t views_file_estimate_count(const struct views_file *file)
{
    if (file->at_eof)
        return file->view_count;
    return (size_t)((double)file->view_count * (double)file->size / (double)MAX(file->consumed, 1));
}

void views_file_close(struct views_file *file)
{
    if (!file)
        return;
    close(file->descriptor);
    g_string_free(file->text, TRUE);
    g_free(file->name);
    g_free(file);
}

json_t *views_file_read_all(const char *path, json_t *base, struct error *error)
{
    struct views_file *file = views_file_open(path, base, error);
    if (!file)
        return NULL;
    json_auto_t *views = json_array();
    struct view_line line;
    enum views_status status;
    while ((status = views_file_read_line(file, &line)) == VIEWS_WAITING || line.view)
        if (line.view)
            json_array_append_new(views, line.view);
    if (status == VIEWS_LINE)
        error_set(error, line.error.code, "%s, line %zu: %s", views_file_get_name(file), line.line_number,
                  line.error.message);
    else if (status == VIEWS_FAILED)
        *error = line.error;
    else if (json_array_size(views) == 0)
        error_set(error, ERROR_PARAMS, "%s has no views", views_file_get_name(file));
    views_file_close(file);
    return status == VIEWS_END && json_array_size(views) ? json_incref(views) : NULL;
}
