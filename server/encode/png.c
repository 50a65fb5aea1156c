/* libpng is single-threaded, so this encoder deflates each stripe independently, flushed to a byte boundary,
 * into its own IDAT chunk. The chunks concatenate into one zlib stream. */
#include <isa-l.h>
#include <zlib.h>

#include "server/encode/encode_job.h"

#define CHUNK_HEADER_SIZE 8 /* length and type */
#define CHUNK_OVERHEAD 12   /* length, type and CRC */
#define FILTER_SUB 1
#define FILTER_OVERRUN 3
#define COLOR_TYPE_GRAY 0
#define COLOR_TYPE_RGB 2
#define FIXED_BYTES 128 /* upper bound for the signature and the fixed-size chunks */

static uint8_t *write_uint32_be(uint8_t *destination, uint32_t value)
{
    value = GUINT32_TO_BE(value);
    return mempcpy(destination, &value, sizeof value);
}

/* Adds the header and CRC around the `size` bytes at chunk + CHUNK_HEADER_SIZE. Returns the chunk's end. */
static uint8_t *finish_chunk(uint8_t *chunk, const char type[4], size_t size)
{
    memcpy(write_uint32_be(chunk, (uint32_t)size), type, 4);
    return write_uint32_be(chunk + CHUNK_HEADER_SIZE + size, crc32_gzip_refl(0, chunk + 4, size + 4));
}

static uint8_t *write_chunk(uint8_t *destination, const char type[4], const void *data, size_t size)
{
    memcpy(destination + CHUNK_HEADER_SIZE, data, size);
    return finish_chunk(destination, type, size);
}

static bool is_grayscale(const struct encode_job *job)
{
    return job->palette && job->palette->gray;
}

static size_t get_row_size(const struct encode_job *job)
{
    return 1 + (size_t)job->request.image.width * (is_grayscale(job) ? 1 : 3);
}

typedef uint8_t rgbx_pixel __attribute__((vector_size(4)));

/* Stores whole pixels, each overlapping the next, so it may write FILTER_OVERRUN bytes past the row. */
static inline void filter_row(const uint8_t *rgbx, int width, int channels, uint8_t *row)
{
    *row++ = FILTER_SUB;
    rgbx_pixel previous = {0}, current;
    for (int x = 0; x < width; x++, previous = current) {
        memcpy(&current, rgbx + sizeof current * x, sizeof current);
        rgbx_pixel difference = current - previous;
        memcpy(row + (size_t)channels * x, &difference, sizeof difference);
    }
}

static uint8_t *filter_stripe(const struct encode_job *job, const struct encode_stripe *stripe,
                              struct encoder_thread_state *thread_state)
{
    size_t stride, size = get_row_size(job);
    const uint8_t *colors = encode_job_get_stripe_colors(job, stripe, thread_state, &stride);
    uint8_t *filtered =
        encode_scratch_reserve(&thread_state->filtered, size * stripe->row_count + FILTER_OVERRUN);
    for (int y = 0; y < stripe->row_count; y++) {
        if (is_grayscale(job))
            filter_row(colors + y * stride, job->request.image.width, 1, filtered + y * size);
        else
            filter_row(colors + y * stride, job->request.image.width, 3, filtered + y * size);
    }
    return filtered;
}

/* ISA-L's level 1 is five times as fast as zlib's fastest mode, and compresses rendered images better. */
struct png_deflater {
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
};

static void encode_stripe(const struct encode_job *job, struct encode_stripe *stripe,
                          struct encoder_thread_state *thread_state)
{
    if (!thread_state->deflater)
        thread_state->deflater = g_new0(struct png_deflater, 1);
    struct isal_zstream *stream = &thread_state->deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = thread_state->deflater->level_buffer;
    stream->level_buf_size = sizeof thread_state->deflater->level_buffer;
    stream->end_of_stream = stripe == &job->stripes[job->stripe_count - 1];
    stream->flush = FULL_FLUSH;
    stream->next_in = filter_stripe(job, stripe, thread_state);
    stream->avail_in = (uint32_t)(get_row_size(job) * stripe->row_count);
    stripe->checksum = isal_adler32(1, stream->next_in, stream->avail_in);

    /* Incompressible data is stored, which adds 5 bytes to each block of 64 KB. */
    stream->avail_out = stream->avail_in + stream->avail_in / 1024 + ISAL_DEF_MAX_HDR_SIZE;
    uint8_t *chunk = encode_scratch_reserve(&thread_state->output, stream->avail_out + CHUNK_OVERHEAD);
    stream->next_out = chunk + CHUNK_HEADER_SIZE;
    int status = isal_deflate_stateless(stream);
    g_assert(status == COMP_OK);
    stripe->size = finish_chunk(chunk, "IDAT", stream->total_out) - chunk;
    stripe->bytes = g_memdup2(chunk, stripe->size);
}

static uint8_t *write_header(uint8_t *destination, const struct encode_job *job, const char *view)
{
    uint8_t header[13] = {[8] = 8 /* bits */, is_grayscale(job) ? COLOR_TYPE_GRAY : COLOR_TYPE_RGB};
    write_uint32_be(write_uint32_be(header, job->request.image.width), job->request.image.height);
    destination = write_chunk(mempcpy(destination, "\x89PNG\r\n\x1a\n", 8), "IHDR", header, sizeof header);
    if (!view)
        return destination;
    static const char keyword[] = "Comment";
    mempcpy(mempcpy(destination + CHUNK_HEADER_SIZE, keyword, sizeof keyword), view, strlen(view));
    return finish_chunk(destination, "tEXt", sizeof keyword + strlen(view));
}

static struct shared_buffer *join_stripes(const struct encode_job *job, const char *view)
{
    struct shared_buffer *file =
        shared_buffer_new(FIXED_BYTES + (view ? strlen(view) : 0) + encode_job_sum_stripe_bytes(job),
                          image_format_types[IMAGE_PNG]);
    if (!file)
        return NULL;
    static const uint8_t zlib_header[] = {0x78, 0x01};
    uint8_t *end = write_chunk(write_header(file->data, job, view), "IDAT", zlib_header, sizeof zlib_header);
    uLong checksum = 1;
    for (const struct encode_stripe *stripe = job->stripes; stripe < job->stripes + job->stripe_count;
         stripe++) {
        end = mempcpy(end, stripe->bytes, stripe->size);
        checksum =
            adler32_combine(checksum, stripe->checksum, (z_off_t)(get_row_size(job) * stripe->row_count));
    }
    write_uint32_be(end + CHUNK_HEADER_SIZE, (uint32_t)checksum);
    end = finish_chunk(finish_chunk(end, "IDAT", 4), "IEND", 0);
    file->size = end - file->data;
    return file;
}

const struct image_codec png_codec = {encode_stripe, join_stripes};
