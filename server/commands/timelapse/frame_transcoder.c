#include "server/commands/timelapse/frame_transcoder.h"

#include <turbojpeg.h>
#include <webp/encode.h>

#include "server/draw/canvas.h"

#define WEBP_QUALITY 75
#define CAPTION_BACKGROUND_COLOR 0x000000a0U
#define CAPTION_COLOR 0xffffffffU

static GPrivate thread_font = G_PRIVATE_INIT((GDestroyNotify)font_free);

static void draw_caption(struct canvas *canvas, const char *caption)
{
    if (!g_private_get(&thread_font))
        g_private_set(&thread_font, font_create());
    canvas->font = g_private_get(&thread_font);
    double em = MAX(MIN(canvas->row_count, canvas->width) / 28.0, 9), top = canvas->row_count - 2.6 * em;
    canvas_fill_rectangle(canvas, (struct canvas_point){0.8 * em, top},
                          canvas_measure_text(canvas, em, caption) + em, 1.8 * em, CAPTION_BACKGROUND_COLOR);
    canvas_draw_text(canvas, (struct canvas_point){1.3 * em, top + 1.26 * em},
                     (struct text_style){em, ANCHOR_LEFT, CAPTION_COLOR}, caption);
}

/* Converts `pixels` if they are given, and otherwise decodes `jpeg`, which must be 4:2:0. */
static GBytes *create_yuv(tjhandle handle, GBytes *jpeg, const uint8_t *pixels, int width, int height)
{
    size_t size = tjBufSizeYUV2(width, 1, height, TJSAMP_420);
    g_autofree uint8_t *planes = g_malloc(size);
    int status = pixels ? tjEncodeYUV3(handle, pixels, width, 0, height, TJPF_RGBX, planes, 1, TJSAMP_420, 0)
                        : tjDecompressToYUV2(handle, g_bytes_get_data(jpeg, NULL), g_bytes_get_size(jpeg),
                                             planes, width, 1, height, 0);
    return status == 0 ? g_bytes_new_take(g_steal_pointer(&planes), size) : NULL;
}

static GBytes *encode_webp(const uint8_t *pixels, int width, int height)
{
    uint8_t *data = NULL;
    size_t size = WebPEncodeRGBA(pixels, width, height, 4 * width, WEBP_QUALITY, &data);
    return size ? g_bytes_new_with_free_func(data, size, WebPFree, data) : NULL;
}

static GBytes *transcode_jpeg(tjhandle handle, GBytes *jpeg, const char *caption, enum frame_codec codec,
                              struct video_frame *frame)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(jpeg, &size);
    int subsampling;
    if (tjDecompressHeader3(handle, data, size, &frame->width, &frame->height, &subsampling, &(int){0}) != 0)
        return NULL;
    if (codec == FRAME_CODEC_YUV420 && subsampling == TJSAMP_420 && !caption)
        return create_yuv(handle, jpeg, NULL, frame->width, frame->height);

    g_autofree uint8_t *pixels = g_malloc_n(frame->height, 4 * (size_t)frame->width);
    if (tjDecompress2(handle, data, size, pixels, 0, 0, 0, TJPF_RGBA, TJFLAG_FASTUPSAMPLE) != 0)
        return NULL;
    if (caption)
        draw_caption(&(struct canvas){.pixels = pixels, .width = frame->width, .row_count = frame->height},
                     caption);
    return codec == FRAME_CODEC_WEBP ? encode_webp(pixels, frame->width, frame->height)
                                     : create_yuv(handle, jpeg, pixels, frame->width, frame->height);
}

bool frame_transcode(GBytes *jpeg, const char *caption, enum frame_codec codec, struct video_frame *frame,
                     struct error *error)
{
    tjhandle handle = tjInitTransform(); /* both decompresses and converts */
    frame->data = transcode_jpeg(handle, jpeg, caption, codec, frame);
    tjDestroy(handle);
    return frame->data || error_set(error, ERROR_SYSTEM, "cannot transcode a frame of %d x %d pixels",
                                    frame->width, frame->height);
}
