#include "server/import/readers/image_decoder.h"

#include <png.h>
#include <turbojpeg.h>
#include <webp/decode.h>

/* Each decoder reads the image size and, if image->texels is already allocated, the texels. */

struct png_source {
    const uint8_t *data;
    size_t remaining_bytes;
};

static void read_png_bytes(png_structp png, png_bytep out, size_t count)
{
    struct png_source *source = png_get_io_ptr(png);
    if (count > source->remaining_bytes)
        png_error(png, "truncated");
    memcpy(out, source->data, count);
    source->data += count;
    source->remaining_bytes -= count;
}

static void on_png_error(png_structp png, png_const_charp message G_GNUC_UNUSED)
{
    png_longjmp(png, 1);
}

static void on_png_warning(png_structp png G_GNUC_UNUSED, png_const_charp message G_GNUC_UNUSED)
{
}

static bool read_png_image(png_structp png, png_infop info, struct model_texture *image)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_read_info(png, info);
    image->width = png_get_image_width(png, info);
    image->height = png_get_image_height(png, info);
    if (!image->texels)
        return true;
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (size_t row = 0; row < (size_t)passes * image->height; row++)
        png_read_row(png, (png_bytep)(image->texels + row % image->height * image->width), NULL);
    return true;
}

static bool decode_png(const uint8_t *data, size_t size, struct model_texture *image)
{
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_png_error, on_png_warning);
    png_infop info = png_create_info_struct(png);
    struct png_source source = {data, size};
    png_set_read_fn(png, &source, read_png_bytes);
    bool ok = info && read_png_image(png, info, image);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

static bool decode_jpeg(const uint8_t *data, size_t size, struct model_texture *image)
{
    tjhandle decoder = tjInitDecompress();
    int width = 0;
    int height = 0;
    int unused;
    int status = image->texels
                     ? tjDecompress2(decoder, data, size, (uint8_t *)image->texels, (int)image->width, 0,
                                     (int)image->height, TJPF_RGBA, TJFLAG_LIMITSCANS)
                     : tjDecompressHeader3(decoder, data, size, &width, &height, &unused, &unused);
    bool ok = status == 0 || tjGetErrorCode(decoder) == TJERR_WARNING;
    tjDestroy(decoder);
    if (!image->texels)
        *image = (struct model_texture){.width = (uint32_t)width, .height = (uint32_t)height};
    return ok;
}

static bool decode_webp(const uint8_t *data, size_t size, struct model_texture *image)
{
    int width = 0;
    int height = 0;
    bool ok = WebPGetInfo(data, size, &width, &height);
    image->width = (uint32_t)width;
    image->height = (uint32_t)height;
    return ok && (!image->texels || WebPDecodeRGBAInto(data, size, (uint8_t *)image->texels,
                                                       (size_t)width * 4 * (size_t)height, width * 4));
}

static bool dispatch_codec(GBytes *encoded, struct model_texture *image, struct error *error)
{
    static const struct {
        const char *magic, *name;
        bool (*dispatch_codec)(const uint8_t *data, size_t size, struct model_texture *image);
    } CODECS[] = {
        {"\x89PNG", "PNG", decode_png}, {"\xFF\xD8", "JPEG", decode_jpeg}, {"RIFF", "WebP", decode_webp}};
    size_t size;
    const uint8_t *data = g_bytes_get_data(encoded, &size);
    for (size_t i = 0; size >= 4 && i < G_N_ELEMENTS(CODECS); i++)
        if (memcmp(data, CODECS[i].magic, strlen(CODECS[i].magic)) == 0)
            return (CODECS[i].dispatch_codec(data, size, image) && image->width && image->height) ||
                   REJECT_MODEL(error, "corrupt %s", CODECS[i].name);
    return REJECT_MODEL(error, "not PNG, JPEG or WebP");
}

bool image_decoder_read_size(GBytes *encoded, struct model_texture *image, struct error *error)
{
    *image = (struct model_texture){0};
    return dispatch_codec(encoded, image, error) &&
           (MAX(image->width, image->height) <= IMAGE_MAX_SIDE ||
            REJECT_MODEL(error, "size %u x %u exceeds the limit of %u texels per side", image->width,
                         image->height, IMAGE_MAX_SIDE));
}

bool image_decoder_decode_texels(GBytes *encoded, uint32_t max_side, struct model_texture *image,
                                 struct error *error)
{
    image->texels = g_new0(uint32_t, (size_t)image->width * image->height);
    if (!dispatch_codec(encoded, image, error)) {
        g_clear_pointer(&image->texels, g_free);
        return false;
    }
    while (MAX(image->width, image->height) > max_side) {
        struct model_texture half = model_texture_downsample(image);
        g_free(image->texels);
        *image = half;
    }
    return true;
}
