/* Each stripe is compressed as a separate JPEG with the standard tables. A restart marker resets the decoder
 * as the start of a scan does, so the scans concatenate into one baseline image (ITU-T T.81, B.2.1).
 * An image that the GPU has compressed is one stripe, which only needs its headers and markers. */
#include <stdio.h>

#include <jpeglib.h>

#include "server/encode/encode_job.h"
#include "server/encode/jpeg_segments.h"

#define MARKER_FRAME 0xc0
#define MARKER_SCAN 0xda
#define MARKER_SIZE 2
#define FRAME_HEIGHT_OFFSET 5 /* in the SOF0 segment */
#define FRAME_WIDTH_OFFSET 7
#define MAX_COMMENT_BYTES 65533 /* per segment */
#define INITIAL_OUTPUT_SIZE 65536

struct jpeg_writer {
    struct jpeg_compress_struct codec;
    struct jpeg_error_mgr errors; /* only allocation can fail, which exits the process as GLib does */
    struct jpeg_destination_mgr destination;
};

static void start_output(j_compress_ptr codec)
{
    struct encode_scratch *output = codec->client_data;
    codec->dest->next_output_byte = encode_scratch_reserve(output, INITIAL_OUTPUT_SIZE);
    codec->dest->free_in_buffer = output->size;
}

static boolean grow_output(j_compress_ptr codec)
{
    struct encode_scratch *output = codec->client_data;
    size_t used = output->size;
    codec->dest->next_output_byte = encode_scratch_reserve(output, 2 * used) + used;
    codec->dest->free_in_buffer = used;
    return TRUE;
}

static void end_output(j_compress_ptr codec)
{
    (void)codec;
}

static struct jpeg_writer *create_writer(struct encode_scratch *output)
{
    struct jpeg_writer *writer = g_new0(struct jpeg_writer, 1);
    writer->codec.err = jpeg_std_error(&writer->errors);
    jpeg_create_compress(&writer->codec);
    writer->destination = (struct jpeg_destination_mgr){
        .init_destination = start_output, .empty_output_buffer = grow_output, .term_destination = end_output};
    writer->codec.dest = &writer->destination;
    writer->codec.client_data = output;
    return writer;
}

void jpeg_writer_free(struct jpeg_writer *writer)
{
    jpeg_destroy_compress(&writer->codec);
    g_free(writer);
}

static int get_sampling(int quality)
{
    return encode_get_pixel_layout(IMAGE_JPEG, quality) == PIXELS_JPEG_420 ? 2 : 1;
}

static int count_mcus(int pixel_count, int quality)
{
    int mcu_side = JPEG_MCU_SIDE(get_sampling(quality));
    return (pixel_count + mcu_side - 1) / mcu_side;
}

static void start_image(j_compress_ptr codec, int quality, int width, int height, unsigned restart_interval)
{
    codec->image_width = width;
    codec->image_height = height;
    codec->input_components = 4;
    codec->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = get_sampling(quality);
    codec->restart_interval = restart_interval;
    jpeg_start_compress(codec, TRUE);
}

static void write_colors(j_compress_ptr codec, const struct encode_job *job,
                         const struct encode_stripe *stripe, struct encoder_thread_state *thread_state)
{
    size_t stride;
    const uint8_t *colors = encode_job_get_stripe_colors(job, stripe, thread_state, &stride);
    for (int y = 0; y < stripe->row_count; y++)
        jpeg_write_scanlines(codec, (JSAMPROW[]){(JSAMPROW)colors + y * stride}, 1);
}

static size_t get_segment_size(const uint8_t *segment)
{
    return MARKER_SIZE + (segment[2] << 8 | segment[3]);
}

static uint8_t *find_segment(uint8_t *file, int marker)
{
    uint8_t *segment = file + MARKER_SIZE;
    while (segment[1] != marker)
        segment += get_segment_size(segment);
    return segment;
}

static void write_uint16_be(uint8_t *destination, size_t value)
{
    destination[0] = (uint8_t)(value >> 8);
    destination[1] = (uint8_t)value;
}

static uint8_t *find_scan_data(uint8_t *file)
{
    uint8_t *scan_header = find_segment(file, MARKER_SCAN);
    return scan_header + get_segment_size(scan_header);
}

static void set_frame_size(uint8_t *file, const struct image *image)
{
    uint8_t *frame_header = find_segment(file, MARKER_FRAME);
    write_uint16_be(frame_header + FRAME_HEIGHT_OFFSET, image->height);
    write_uint16_be(frame_header + FRAME_WIDTH_OFFSET, image->width);
}

/* Returns the marker that follows restart interval `index` of `count`. */
static uint8_t get_closing_marker(int index, int count)
{
    return index < count - 1 ? JPEG_RST0 + index % 8 : JPEG_EOI;
}

/* The first stripe keeps its headers, and the last its end marker. The others end in a restart marker. */
static void compress_stripe(j_compress_ptr codec, const struct encode_job *job, struct encode_stripe *stripe,
                            struct encoder_thread_state *thread_state)
{
    const struct image *image = &job->request.image;
    int quality = job->request.quality, index = (int)(stripe - job->stripes);
    int mcu_count = count_mcus(image->width, quality) * count_mcus(stripe->row_count, quality);
    start_image(codec, quality, image->width, stripe->row_count, job->stripe_count > 1 ? mcu_count : 0);
    write_colors(codec, job, stripe, thread_state);
    jpeg_finish_compress(codec);

    uint8_t *start = thread_state->output.bytes, *end = codec->dest->next_output_byte;
    if (index == 0)
        set_frame_size(start, image);
    else
        start = find_scan_data(start);
    end[-1] = get_closing_marker(index, job->stripe_count);
    stripe->size = end - start;
    stripe->bytes = g_memdup2(start, stripe->size);
}

static void join_segments(j_compress_ptr codec, const struct encode_request *request,
                          struct encode_stripe *stripe, struct encode_scratch *output)
{
    /* Take the headers from an image of one pixel. */
    const struct image *image = &request->image;
    start_image(codec, request->quality, 1, 1, count_mcus(image->width, request->quality));
    jpeg_write_scanlines(codec, (JSAMPROW[]){(JSAMPLE[4]){0}}, 1);
    jpeg_finish_compress(codec);
    set_frame_size(output->bytes, image);

    size_t size = find_scan_data(output->bytes) - output->bytes;
    for (int row = 0, row_count = count_mcus(image->height, request->quality); row < row_count; row++) {
        encode_scratch_reserve(output, size + jpeg_get_mcu_row_max_bytes(image, row) + MARKER_SIZE);
        uint8_t *end = jpeg_write_mcu_row(image, row, output->bytes + size);
        write_uint16_be(end, 0xff00 | get_closing_marker(row, row_count));
        size = end + MARKER_SIZE - output->bytes;
    }
    stripe->size = size;
    stripe->bytes = g_memdup2(output->bytes, size);
}

static void encode_stripe(const struct encode_job *job, struct encode_stripe *stripe,
                          struct encoder_thread_state *thread_state)
{
    if (!thread_state->jpeg)
        thread_state->jpeg = create_writer(&thread_state->output);
    if (pixel_layout_get_jpeg_sampling(job->request.image.layout))
        join_segments(&thread_state->jpeg->codec, &job->request, stripe, &thread_state->output);
    else
        compress_stripe(&thread_state->jpeg->codec, job, stripe, thread_state);
}

static uint8_t *write_comments(uint8_t *destination, const char *text, size_t length)
{
    for (size_t offset = 0; offset < length; offset += MAX_COMMENT_BYTES) {
        size_t chunk_size = MIN(length - offset, MAX_COMMENT_BYTES);
        write_uint16_be(destination, 0xff00 | JPEG_COM);
        write_uint16_be(destination + 2, chunk_size + 2);
        destination = mempcpy(destination + 4, text + offset, chunk_size);
    }
    return destination;
}

static struct shared_buffer *join_stripes(const struct encode_job *job, const char *view)
{
    size_t length = view ? strlen(view) : 0;
    struct shared_buffer *file =
        shared_buffer_new(encode_job_sum_stripe_bytes(job) + length + 4 * (length / MAX_COMMENT_BYTES + 1),
                          image_format_types[IMAGE_JPEG]);
    if (!file)
        return NULL;
    /* The JFIF segment must be first, so the comment is inserted after it. */
    const struct encode_stripe *first = &job->stripes[0];
    size_t prefix_size = MARKER_SIZE + get_segment_size(first->bytes + MARKER_SIZE);
    uint8_t *end = write_comments(mempcpy(file->data, first->bytes, prefix_size), view, length);
    end = mempcpy(end, first->bytes + prefix_size, first->size - prefix_size);
    for (int i = 1; i < job->stripe_count; i++)
        end = mempcpy(end, job->stripes[i].bytes, job->stripes[i].size);
    file->size = end - file->data;
    return file;
}

const struct image_codec jpeg_codec = {encode_stripe, join_stripes};
