#include "server/commands/timelapse/video_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <webp/mux.h>

#include "server/commands/shared/termination_signals.h"

/* JPEG's matrix is BT.601 and its colors are sRGB. Only the range is converted, and the rest is tagged. */
#define FFMPEG_COLOR_ARGUMENTS                                                                               \
    "-vf scale=in_range=pc:out_range=tv,format=yuv420p -color_range tv "                                     \
    "-colorspace smpte170m -color_primaries bt709 -color_trc iec61966-2-1"

enum { PIPE_BYTES = 1024 * 1024, FPS_DENOMINATOR = 1000 };

static const struct video_format {
    const char *extension;
    const char *ffmpeg_arguments; /* NULL for WebP */
} FORMATS[] = {
    {".mp4", "-c:v libx264 -preset veryfast -crf 18 -movflags +faststart -f mp4"},
    {".webm", "-c:v libvpx-vp9 -deadline good -cpu-used 5 -row-mt 1 -crf 28 -b:v 0 -f webm"},
    {".webp", NULL},
};

struct video_writer {
    char *path;
    bool overwrite;
    double fps;
    size_t frame_count;
    FILE *file; /* the temporary file */
    FILE *ffmpeg_input;
    GPid ffmpeg_pid;
    WebPMux *webp;
};

/* Static, for the signal handler. Empty while the temporary file has no name. */
static char temporary_path[PATH_MAX];

static void on_termination_signal(int signal_number)
{
    unlink(temporary_path);
    (void)signal(signal_number, SIG_DFL);
    (void)raise(signal_number);
}

static bool set_write_error(const struct video_writer *writer, struct error *error)
{
    if (errno == EEXIST)
        return error_set(error, ERROR_EXISTS,
                         "%s exists; choose another --out, or replace it with --overwrite", writer->path);
    return error_set(error, ERROR_SYSTEM, "cannot write %s: %s", writer->path, g_strerror(errno));
}

static bool check_path_available(const struct video_writer *writer, struct error *error)
{
    struct stat status;
    if (lstat(writer->path, &status) != 0)
        return errno == ENOENT || set_write_error(writer, error);
    if (writer->overwrite && !S_ISDIR(status.st_mode))
        return true;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
    return set_write_error(writer, error);
}

static void generate_temporary_path(const struct video_writer *writer)
{
    g_autofree char *directory = g_path_get_dirname(writer->path), *uuid = g_uuid_string_random();
    g_snprintf(temporary_path, sizeof temporary_path, "%s/.shadecast-%s.part", directory, uuid);
}

static bool create_temporary_file(struct video_writer *writer, struct error *error)
{
    termination_signals_set_handler(on_termination_signal);
    g_autofree char *directory = g_path_get_dirname(writer->path);
    int descriptor = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0) { /* as on NFS */
        generate_temporary_path(writer);
        descriptor = open(temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (descriptor < 0) {
        temporary_path[0] = '\0';
        return set_write_error(writer, error);
    }
    writer->file = fdopen(descriptor, "w");
    return true;
}

/* linkat() cannot replace a file, so the video gets a temporary name and is then renamed. Sets errno. */
static bool link_temporary_file(const struct video_writer *writer)
{
    if (temporary_path[0])
        return true;
    generate_temporary_path(writer);
    char source_path[sizeof "/proc/self/fd/2147483647"];
    g_snprintf(source_path, sizeof source_path, "/proc/self/fd/%d", fileno(writer->file));
    return linkat(AT_FDCWD, source_path, AT_FDCWD, temporary_path, AT_SYMLINK_FOLLOW) == 0;
}

static bool start_ffmpeg(struct video_writer *writer, const struct video_format *format, struct error *error)
{
    /* ffmpeg opens its output only after the first frames. Given the temporary file's name instead of its
     * descriptor, it could create the file again after on_termination_signal() has removed it.
     *
     * Without -xerror, ffmpeg 5.1 exits with 0 if av_write_trailer() fails. That call flushes the output,
     * and returns any earlier write error. */
    g_autofree char *command =
        g_strdup_printf("ffmpeg -loglevel error -xerror -y -f yuv4mpegpipe -i pipe:0 " FFMPEG_COLOR_ARGUMENTS
                        " %s file:/proc/self/fd/1",
                        format->ffmpeg_arguments);
    g_auto(GStrv) arguments = g_strsplit(command, " ", -1);

    int input_descriptor;
    g_autoptr(GError) glib_error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)arguments, NULL,
                                          G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                              G_SPAWN_CLOEXEC_PIPES,
                                          NULL, NULL, -1, fileno(writer->file), -1, NULL, NULL, 0,
                                          &writer->ffmpeg_pid, &input_descriptor, NULL, NULL, &glib_error))
        return error_set(error, ERROR_SYSTEM,
                         "%s needs the program ffmpeg: install the package ffmpeg, or end --out in .webp. %s",
                         format->extension, glib_error->message);
    /* With the default of 64 KiB, ffmpeg would wait for this process several times in each frame. */
    fcntl(input_descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    writer->ffmpeg_input = fdopen(input_descriptor, "w");
    return true;
}

static const struct video_format *find_format(const char *path, struct error *error)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < G_N_ELEMENTS(FORMATS); i++)
        if (g_ascii_strcasecmp(extension, FORMATS[i].extension) == 0)
            return &FORMATS[i];
    error_set(error, ERROR_PARAMS, "--out must end in .mp4, .webm or .webp, not \"%s\"", path);
    return NULL;
}

struct video_writer *video_writer_open(const char *path, double fps, bool overwrite, struct error *error)
{
    struct video_writer *writer = g_new(struct video_writer, 1);
    *writer = (struct video_writer){.path = g_strdup(path), .overwrite = overwrite, .fps = fps};
    const struct video_format *format = find_format(path, error);
    if (format && !format->ffmpeg_arguments)
        writer->webp = WebPMuxNew();
    if (format && check_path_available(writer, error) && create_temporary_file(writer, error) &&
        (writer->webp || start_ffmpeg(writer, format, error)))
        return writer;
    video_writer_close(writer);
    return NULL;
}

enum frame_codec video_writer_get_frame_codec(const struct video_writer *writer)
{
    return writer->webp ? FRAME_CODEC_WEBP : FRAME_CODEC_YUV420;
}

static bool wait_for_ffmpeg(struct video_writer *writer, struct error *error)
{
    int status = 0;
    (void)fclose(g_steal_pointer(&writer->ffmpeg_input));
    TEMP_FAILURE_RETRY(waitpid(writer->ffmpeg_pid, &status, 0));
    writer->ffmpeg_pid = 0;
    g_autoptr(GError) glib_error = NULL;
    return g_spawn_check_wait_status(status, &glib_error) ||
           error_set(error, ERROR_SYSTEM, "ffmpeg could not write %s: %s", writer->path, glib_error->message);
}

static bool check_webp_status(WebPMuxError status, const struct video_writer *writer, struct error *error)
{
    return status == WEBP_MUX_OK ||
           error_set(error, ERROR_SYSTEM, "cannot assemble %s at frame %zu: WebP error %d", writer->path,
                     writer->frame_count, status);
}

/* ffmpeg gets decoded frames, because it would decode JPEGs on one thread, more slowly than it encodes. */
static bool write_y4m_frame(struct video_writer *writer, const struct video_frame *frame)
{
    if (writer->frame_count == 1 &&
        fprintf(writer->ffmpeg_input, "YUV4MPEG2 W%d H%d F%ld:%d Ip A1:1 C420jpeg\n", frame->width,
                frame->height, lround(writer->fps * FPS_DENOMINATOR), FPS_DENOMINATOR) < 0)
        return false;
    size_t size;
    const uint8_t *data = g_bytes_get_data(frame->data, &size);
    return fputs("FRAME\n", writer->ffmpeg_input) >= 0 && fwrite(data, 1, size, writer->ffmpeg_input) == size;
}

bool video_writer_append_frame(struct video_writer *writer, const struct video_frame *frame,
                               struct error *error)
{
    double index = (double)writer->frame_count++;
    if (!writer->webp)
        return write_y4m_frame(writer, frame) ||
               (wait_for_ffmpeg(writer, error) && set_write_error(writer, error));
    /* Durations are whole milliseconds. Rounding each frame's end keeps their sum exact. */
    WebPMuxFrameInfo info = {
        .bitstream = {g_bytes_get_data(frame->data, NULL), g_bytes_get_size(frame->data)},
        .id = WEBP_CHUNK_ANMF,
        .blend_method = WEBP_MUX_NO_BLEND,
        .duration = (int)(round(1000 * (index + 1) / writer->fps) - round(1000 * index / writer->fps))};
    return check_webp_status(WebPMuxPushFrame(writer->webp, &info, true), writer, error);
}

static bool write_webp(struct video_writer *writer, struct error *error)
{
    WebPData file = {0};
    bool succeeded =
        check_webp_status(WebPMuxSetAnimationParams(writer->webp, &(WebPMuxAnimParams){0}), writer, error) &&
        check_webp_status(WebPMuxAssemble(writer->webp, &file), writer, error) &&
        ((fwrite(file.bytes, 1, file.size, writer->file) == file.size && fflush(writer->file) == 0) ||
         set_write_error(writer, error));
    WebPDataClear(&file);
    return succeeded;
}

bool video_writer_finish(struct video_writer *writer, struct error *error)
{
    if (!(writer->webp ? write_webp(writer, error) : wait_for_ffmpeg(writer, error)) ||
        !check_path_available(writer, error))
        return false;
    if (fsync(fileno(writer->file)) != 0 || !link_temporary_file(writer) ||
        rename(temporary_path, writer->path) != 0)
        return set_write_error(writer, error);
    temporary_path[0] = '\0';
    return true;
}

void video_writer_close(struct video_writer *writer)
{
    if (!writer)
        return;
    if (writer->ffmpeg_pid) {
        kill(writer->ffmpeg_pid, SIGKILL);
        wait_for_ffmpeg(writer, &(struct error){0});
    }
    if (writer->file)
        (void)fclose(writer->file);
    if (temporary_path[0])
        unlink(temporary_path);
    temporary_path[0] = '\0';
    WebPMuxDelete(writer->webp);
    g_free(writer->path);
    g_free(writer);
}
