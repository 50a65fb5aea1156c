/* The interface between the thread pool and the codecs. A codec encodes stripes independently, on any thread,
 * then joins them. */
#pragma once

#include <glib.h>

#include "server/draw/palette.h"
#include "server/encode/encoder.h"

struct encode_stripe {
    int top, row_count;
    uint8_t *bytes; /* from g_malloc */
    size_t size;
    uint32_t checksum; /* PNG only: Adler-32 of the uncompressed data */
};

struct encode_job {
    struct encode_request request;
    struct palette *palette; /* set if float pixels are mapped to colors */
    uint64_t submitted_ns;
    GList link;
    int claimed_count, finished_count; /* stripes; protected by the pool's lock */
    int stripe_count;
    struct encode_stripe stripes[];
};

/* A reusable buffer that never shrinks, because page faults cost more than the encoding itself. */
struct encode_scratch {
    uint8_t *bytes;
    size_t size;
};

/* Per-thread buffers and codec contexts, created lazily. Their previous contents never affect the output. */
struct encoder_thread_state {
    struct encode_scratch colors, filtered, output;
    struct jpeg_writer *jpeg;
    struct png_deflater *deflater;
    struct font *font;
};

struct image_codec {
    void (*encode_stripe)(const struct encode_job *job, struct encode_stripe *stripe,
                          struct encoder_thread_state *thread_state);
    /* `view` is ASCII text, or NULL. Returns NULL if out of memory. */
    struct shared_buffer *(*join_stripes)(const struct encode_job *job, const char *view);
};

extern const struct image_codec jpeg_codec, png_codec, npy_codec, npz_codec;

/* Grows the buffer to at least `size` bytes, preserving its contents. */
uint8_t *encode_scratch_reserve(struct encode_scratch *scratch, size_t size);
void encoder_thread_state_clear(struct encoder_thread_state *thread_state);
void jpeg_writer_free(struct jpeg_writer *writer);

/* Returns a stripe of an RGBX or float image as RGBX, valid until the next call with `thread_state`. */
const uint8_t *encode_job_get_stripe_colors(const struct encode_job *job, const struct encode_stripe *stripe,
                                            struct encoder_thread_state *thread_state, size_t *stride);
size_t encode_job_sum_stripe_bytes(const struct encode_job *job);
