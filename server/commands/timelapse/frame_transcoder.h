/* Turns a captured JPEG into what a video writer takes, with a time stamp. Thread-safe and blocking. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

enum frame_codec {
    FRAME_CODEC_YUV420, /* the Y, Cb and Cr planes in JPEG's full range; needs even dimensions */
    FRAME_CODEC_WEBP
};

struct video_frame {
    GBytes *data;
    int width, height;
};

/* On success the caller owns `frame->data`; otherwise it is NULL. `caption` may be NULL. */
bool frame_transcode(GBytes *jpeg, const char *caption, enum frame_codec codec, struct video_frame *frame,
                     struct error *error);
