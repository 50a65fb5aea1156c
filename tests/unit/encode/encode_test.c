/* Output is decoded with libjpeg and libpng, which validate markers and checksums. */
#include "tests/support/unit.h"

#include <glib.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <uv.h>

#include <jpeglib.h>

#include "server/encode/encoder.h"

static struct encoder *single_thread_encoder, *multi_thread_encoder;

static const int sizes[][2] = {{1, 1}, {17, 9}, {3, 8192}, {8192, 33}, {641, 481}, {1920, 1080}};

/* A low-frequency pattern that differs per channel, to detect a misplaced stripe or plane. */
static uint8_t sample_triangle_wave(int x, int y, int channel)
{
    int phase = (x * (channel + 1) + y * (3 - channel)) / 2 % 256;
    return (uint8_t)(64 + MIN(phase, 255 - phase));
}

static struct image create_smooth_image(int width, int height)
{
    uint8_t *pixels = g_malloc((size_t)4 * width * height);
    for (int i = 0; i < 4 * width * height; i++)
        pixels[i] = sample_triangle_wave(i / 4 % width, i / 4 / width, i % 4);
    return (struct image){PIXELS_RGBX, width, height, {pixels}, {(size_t)4 * width}};
}

/* Rows are padded, and half of them are incompressible noise. */
static struct image create_rgbx_image(int width, int height)
{
    size_t stride = 4 * (size_t)width + 12;
    uint8_t *pixels = g_malloc(stride * height);
    uint32_t noise = 1;
    for (size_t i = 0; i < stride * height; i++) {
        noise = noise * 1664525 + 1013904223;
        int y = (int)(i / stride);
        pixels[i] =
            y < height / 2 ? noise >> 24 : sample_triangle_wave((int)(i % stride / 4), y, (int)(i % 4));
    }
    return (struct image){PIXELS_RGBX, width, height, {pixels}, {stride}};
}

/* A gradient from 0 at the left to `max_value` at the right, with NaN (sky) in the top left pixel. */
static struct image create_float_image(int width, int height, float max_value)
{
    float *values = g_new(float, (size_t)width *height);
    for (int i = 0; i < width * height; i++)
        values[i] = i ? max_value * (float)(i % width) / (float)(width - 1) : NAN;
    return (struct image){PIXELS_FLOAT, width, height, {(uint8_t *)values}, {width * sizeof(float)}};
}

static void free_image(struct image *image)
{
    for (int plane = 0; plane < 3; plane++)
        g_free((void *)image->planes[plane]);
}

/* Also asserts that single-threaded and multi-threaded output are identical. */
static struct shared_buffer *encode_image(struct encode_request request)
{
    struct shared_buffer *file = encoder_run(single_thread_encoder, &request);
    request.live = true;
    struct shared_buffer *parallel_file = encoder_run(multi_thread_encoder, &request);
    assert_int_equal(file->size, parallel_file->size);
    assert_true(memcmp(file->data, parallel_file->data, file->size) == 0);
    shared_buffer_unref(parallel_file);
    return file;
}

static uint8_t *read_jpeg(struct shared_buffer *file, const struct image *image, J_COLOR_SPACE space,
                          GString *comment)
{
    struct jpeg_decompress_struct codec;
    struct jpeg_error_mgr errors;
    codec.err = jpeg_std_error(&errors);
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, file->data, file->size);
    jpeg_save_markers(&codec, JPEG_COM, 0xffff);
    jpeg_read_header(&codec, TRUE);
    for (jpeg_saved_marker_ptr marker = codec.marker_list; marker; marker = marker->next)
        g_string_append_len(comment, (const char *)marker->data, marker->data_length);
    assert_false(codec.progressive_mode);
    assert_int_equal(codec.image_width, image->width);
    assert_int_equal(codec.image_height, image->height);
    codec.out_color_space = space;
    jpeg_start_decompress(&codec);
    uint8_t *pixels = g_malloc((size_t)3 * image->width * image->height);
    for (int y = 0; y < image->height; y++)
        jpeg_read_scanlines(&codec, (JSAMPROW[]){pixels + (size_t)3 * image->width * y}, 1);
    jpeg_finish_decompress(&codec);
    assert_int_equal(errors.num_warnings, 0);
    jpeg_destroy_decompress(&codec);
    shared_buffer_unref(file);
    return pixels;
}

static uint8_t *read_png(struct shared_buffer *file, const struct image *image)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_memory(&png, file->data, file->size));
    assert_int_equal(png.width, image->width);
    assert_int_equal(png.height, image->height);
    png.format = PNG_FORMAT_RGB;
    uint8_t *pixels = g_malloc(PNG_IMAGE_SIZE(png));
    assert_true(png_image_finish_read(&png, NULL, pixels, 0, NULL));
    assert_int_equal(png.warning_or_error, 0);
    shared_buffer_unref(file);
    return pixels;
}

static void test_jpeg_stripes_decode_as_one_image(void **state)
{
    (void)state;
    for (size_t n = 0; n < 2 * G_N_ELEMENTS(sizes); n++) {
        int quality = n % 2 ? 95 : 90, width = sizes[n / 2][0], height = sizes[n / 2][1], max_error = 0;
        struct image image = create_smooth_image(width, height);
        g_autofree uint8_t *pixels = read_jpeg(
            encode_image((struct encode_request){.image = image, .quality = quality}), &image, JCS_RGB, NULL);
        for (int i = 0; i < 3 * width * height; i++)
            max_error =
                MAX(max_error, abs(pixels[i] - sample_triangle_wave(i / 3 % width, i / 3 / width, i % 3)));
        assert_in_range(max_error, 0, n % 2 ? 4 : 8);
        free_image(&image);
    }
}

static void test_png_is_lossless(void **state)
{
    (void)state;
    for (size_t n = 0; n < G_N_ELEMENTS(sizes); n++) {
        struct image image = create_rgbx_image(sizes[n][0], sizes[n][1]);
        g_autofree uint8_t *pixels =
            read_png(encode_image((struct encode_request){.image = image, .format = IMAGE_PNG}), &image);
        int mismatch_count = 0;
        for (int i = 0; i < 3 * image.width * image.height; i++)
            mismatch_count +=
                pixels[i] !=
                image.planes[0][i / 3 / image.width * image.strides[0] + i / 3 % image.width * 4 + i % 3];
        assert_int_equal(mismatch_count, 0);
        free_image(&image);
    }
}

static void test_files_embed_view_json(void **state)
{
    (void)state;
    g_autofree char *filler = g_strnfill(70000, 'x'); /* exceeds one JPEG segment */
    json_t *view = json_pack("{ss ss}", "scene", "münchen", "a", filler);
    g_autofree char *text = g_strdup_printf("{\"a\":\"%s\",\"scene\":\"m\\u00FCnchen\"}", filler);
    struct encode_request request = {.image = create_rgbx_image(40, 30), .quality = 80, .view = view};
    g_autoptr(GString) comment = g_string_new("");
    g_free(read_jpeg(encode_image(request), &request.image, JCS_RGB, comment));
    assert_string_equal(comment->str, text);

    request.format = IMAGE_PNG;
    struct shared_buffer *file = encode_image(request);
    const char *chunk = memmem(file->data, file->size, "tEXtComment", 12);
    assert_non_null(chunk);
    assert_memory_equal(chunk + 12, text, strlen(text));
    g_free(read_png(file, &request.image));
    free_image(&request.image);
    json_decref(view);
}

static void test_npy_matches_numpy_layout(void **state)
{
    (void)state;
    struct image image = create_float_image(5, 3, 4);
    image.width = 4; /* so that rows are padded */
    struct shared_buffer *file = encode_image((struct encode_request){.image = image, .format = IMAGE_NPY});
    static const char header[] =
        "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }  ";
    assert_int_equal(file->size, 128 + 12 * sizeof(float));
    assert_memory_equal(file->data, header, sizeof header - 1);
    assert_int_equal(file->data[127], '\n');
    assert_memory_equal(file->data + 128 + 8 * sizeof(float), ((float[]){0, 1, 2, 3}), 4 * sizeof(float));
    shared_buffer_unref(file);
    free_image(&image);
}

static void test_shadow_output_encodes_as_grayscale(void **state)
{
    (void)state;
    struct encode_request request = {.image = create_float_image(256, 2, 1),
                                     .format = IMAGE_PNG,
                                     .scale = {RAMP_GRAY, 0, 1, ""},
                                     .legend = true};
    g_autofree uint8_t *pixels = read_png(encode_image(request), &request.image);
    for (int x = 0; x < 256; x++)
        assert_int_equal(pixels[3 * (256 + x)], x);
    free_image(&request.image);
}

static void test_legend_changes_only_its_region(void **state)
{
    (void)state;
    enum { WIDTH = 2400, HEIGHT = 300 }; /* stripes of 32 rows, so that the legend spans two */
    struct encode_request request = {.image = create_float_image(WIDTH, HEIGHT, 12),
                                     .format = IMAGE_PNG,
                                     .scale = {RAMP_HEAT, 0, 12, "h"}};
    g_autofree uint8_t *plain = read_png(encode_image(request), &request.image);
    assert_memory_equal(plain + 3 * WIDTH, "\x14\x1a\x4a", 3);
    assert_memory_equal(plain + 3 * (WIDTH - 1), "\xfd\xf3\x9a", 3);
    assert_memory_equal(plain, "\xcf\xd6\xdd", 3);

    request.legend = true;
    g_autofree uint8_t *with_legend = read_png(encode_image(request), &request.image);
    int inside = 0, outside = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        *(i % WIDTH < 260 && i / WIDTH > 250 ? &inside : &outside) +=
            memcmp(plain + 3 * i, with_legend + 3 * i, 3) != 0;
    assert_in_range(inside, 8000, 9000);
    assert_int_equal(outside, 0);
    free_image(&request.image);
}

struct completion_order {
    uv_sem_t gate;
    int finished_count;
};

struct completion_record {
    struct completion_order *order;
    int index;
};

static void on_encoded(void *owner, struct encode_result result)
{
    struct completion_record *record = owner;
    record->index = record->order->finished_count++;
    if (record->index == 0)
        uv_sem_wait(&record->order->gate); /* blocks the only worker until all jobs are queued */
    shared_buffer_unref(result.file);
}

static void test_live_jobs_have_priority_and_all_jobs_complete(void **state)
{
    (void)state;
    struct error error;
    struct encoder *encoder = encoder_create(1, &error);
    struct completion_order order = {.finished_count = 0};
    uv_sem_init(&order.gate, 0);
    struct completion_record records[20];
    struct encode_request request = {.image = create_rgbx_image(32, 32), .quality = 80, .done = on_encoded};
    for (int i = 0; i < 20; i++) {
        records[i] = (struct completion_record){&order, -1};
        request.owner = &records[i];
        request.live = i == 19;
        encoder_submit(encoder, &request);
    }
    uv_sem_post(&order.gate);
    encoder_destroy(encoder);
    assert_int_equal(order.finished_count, 20);
    assert_in_range(records[19].index, 0, 1);
    uv_sem_destroy(&order.gate);
    free_image(&request.image);
}

int main(void)
{
    struct error error;
    single_thread_encoder = encoder_create(1, &error);
    multi_thread_encoder = encoder_create(5, &error);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_jpeg_stripes_decode_as_one_image),
        cmocka_unit_test(test_png_is_lossless),
        cmocka_unit_test(test_files_embed_view_json),
        cmocka_unit_test(test_npy_matches_numpy_layout),
        cmocka_unit_test(test_shadow_output_encodes_as_grayscale),
        cmocka_unit_test(test_legend_changes_only_its_region),
        cmocka_unit_test(test_live_jobs_have_priority_and_all_jobs_complete),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    encoder_destroy(single_thread_encoder);
    encoder_destroy(multi_thread_encoder);
    return failed;
}
