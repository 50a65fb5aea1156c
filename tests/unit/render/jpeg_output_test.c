/* Compares the GPU's JPEG coefficients with those that libjpeg computes from the same pixels. */
#include "tests/support/unit.h"

#include <stdio.h>

#include <jpeglib.h>

#include "server/encode/encoder.h"
#include "server/encode/jpeg_segments.h"
#include "server/render/output/output_stage.h"
#include "tests/support/render_fixture.h"

/* Runs the output stage on `pixels`, in bands of `band_rows`. The result points into `readback`. */
static struct image compress_on_gpu(struct pass_context *context, const struct image *pixels, int quality,
                                    int band_rows, struct gl_buffer *readback)
{
    struct error error;
    struct output_target target = {encode_get_pixel_layout(IMAGE_JPEG, quality), jpeg_get_tables(quality),
                                   readback};
    struct gl_texture texture = {0};
    struct gpu_timer timer;
    gpu_timer_init(&timer);
    assert_true(gl_buffer_reserve_readback(
        readback, output_get_size(target.layout, pixels->width, pixels->height), &error));
    assert_true(gl_texture_reserve(
        &texture, (struct gl_texture_shape){GL_RGBA8, pixels->width, band_rows, 0, 1}, &error));
    if (!output_stage_reserve(context, &target, &error))
        fail_msg("%s", error.message);

    for (int top = 0; top < pixels->height; top += band_rows) {
        int row_count = MIN(band_rows, pixels->height - top);
        glTextureSubImage2D(texture.name, 0, 0, 0, pixels->width, row_count, GL_RGBA, GL_UNSIGNED_BYTE,
                            pixels->planes[0] + top * pixels->strides[0]);
        *context->camera =
            (struct CameraUniforms){.width = pixels->width, .height = row_count, .first_row = top};
        command_queue_begin(&context->device->queue, &timer, NULL);
        pass_begin_recording(context, false);
        pass_commit_uniform_blocks(context);
        pass_bind_texture(context, TEXTURE_SHADED_IMAGE, texture.name);
        output_stage_render(context, &target);
        command_queue_issue_lists(&context->device->queue, (struct command_list *[]){&context->commands}, 1);
    }
    glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    glFinish();
    gpu_timer_destroy(&timer);
    gl_texture_free(&texture);
    return (struct image){target.layout,
                          pixels->width,
                          pixels->height,
                          {readback->mapping},
                          {output_get_stride(target.layout, pixels->width)}};
}

/* Encodes `image`, and returns the quantized coefficients of the blocks that lie wholly inside it. */
static GArray *read_coefficients(struct encoder *encoder, const struct image *image, int quality)
{
    struct shared_buffer *file =
        encoder_run(encoder, &(struct encode_request){.image = *image, .quality = quality});
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct codec = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, file->data, file->size);
    jpeg_read_header(&codec, TRUE);
    assert_int_equal(codec.image_width, image->width);
    assert_int_equal(codec.image_height, image->height);
    jvirt_barray_ptr *components = jpeg_read_coefficients(&codec);
    GArray *coefficients = g_array_new(FALSE, FALSE, sizeof(JCOEF));
    for (int component = 0; component < 3; component++) {
        int block_side = DCTSIZE * (component ? codec.max_h_samp_factor : 1);
        for (int row = 0; row < image->height / block_side; row++) {
            JBLOCKARRAY blocks =
                codec.mem->access_virt_barray((j_common_ptr)&codec, components[component], row, 1, FALSE);
            g_array_append_vals(coefficients, blocks[0], image->width / block_side * DCTSIZE2);
        }
    }
    jpeg_finish_decompress(&codec);
    assert_int_equal(errors.num_warnings, 0);
    jpeg_destroy_decompress(&codec);
    shared_buffer_unref(file);
    return coefficients;
}

/* Regions of a gradient, of black and white noise, which gives the longest codes, and of a checkerboard,
 * which gives the longest zero runs. */
static struct image create_pixels(int width, int height)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t *pixels = g_malloc((size_t)4 * width * height);
    for (int i = 0; i < width * height; i++) {
        int x = i % width, y = i / width, region = y / 16 % 3;
        bool is_white = region == 1 ? g_rand_boolean(random) : (x + y) % 2;
        for (int channel = 0; channel < 4; channel++)
            pixels[4 * i + channel] = region == 0 ? x * (channel + 1) + y : 255 * is_white;
    }
    return (struct image){PIXELS_RGBX, width, height, {pixels}, {(size_t)4 * width}};
}

static void test_coefficients_match_libjpeg(void **state)
{
    (void)state;
    static const int sizes[][2] = {{1, 1}, {240, 48}, {241, 49}, {499, 163}}, qualities[] = {1, 80, 94, 100};
    struct error error;
    struct encoder *encoder = encoder_create(1, &error);
    struct pass_device device = {.programs = program_cache_create()};
    struct pass_context context;
    struct gl_buffer readback = {0};
    assert_true(command_queue_init(&device.queue, &error) &&
                pass_context_init(&context, &device, 0, 0, &error));

    for (size_t n = 0; n < G_N_ELEMENTS(sizes) * G_N_ELEMENTS(qualities); n++) {
        int quality = qualities[n % G_N_ELEMENTS(qualities)];
        const int *size = sizes[n / G_N_ELEMENTS(qualities)];
        struct image pixels = create_pixels(size[0], size[1]);
        struct image segments = compress_on_gpu(&context, &pixels, quality, 64, &readback);
        g_autoptr(GArray) actual = read_coefficients(encoder, &segments, quality);
        g_autoptr(GArray) expected = read_coefficients(encoder, &pixels, quality);

        /* The color conversion and the quantization each round differently. */
        guint mismatch_count = 0;
        for (guint i = 0; i < expected->len; i++) {
            int difference = abs(g_array_index(actual, JCOEF, i) - g_array_index(expected, JCOEF, i));
            assert_in_range(difference, 0, 2);
            mismatch_count += difference;
        }
        assert_in_range(mismatch_count, 0, expected->len / 20);
        g_free((void *)pixels.planes[0]);
    }
    gl_buffer_free(&readback);
    pass_context_destroy(&context);
    gl_buffer_free(&device.results);
    command_queue_destroy(&device.queue);
    program_cache_destroy(device.programs);
    encoder_destroy(encoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_coefficients_match_libjpeg)};
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
