/* Writes a video, whose file appears whole or not at all. The temporary file has no name, so not even SIGKILL
 * leaves it. On a file system without O_TMPFILE it has one, and is removed on SIGINT, SIGTERM and SIGHUP. A
 * process may therefore have one writer at a time. */
#pragma once

#include "server/commands/timelapse/frame_transcoder.h"

/* The extension of `path` selects MP4 or WebM, through the ffmpeg program, or animated WebP. An existing file
 * is an error unless `overwrite` is set. Returns NULL on failure. */
struct video_writer *video_writer_open(const char *path, double fps, bool overwrite, struct error *error);
enum frame_codec video_writer_get_frame_codec(const struct video_writer *writer);
/* Blocks while the encoder is busy. */
bool video_writer_append_frame(struct video_writer *writer, const struct video_frame *frame,
                               struct error *error);
/* Completes the video and gives it its name. */
bool video_writer_finish(struct video_writer *writer, struct error *error);
/* Discards an unfinished video. Accepts NULL. */
void video_writer_close(struct video_writer *writer);
