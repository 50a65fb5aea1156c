#include "server/encode/encode_job.h"

#include "server/draw/legend.h"

uint8_t *encode_scratch_reserve(struct encode_scratch *scratch, size_t size)
{
    if (size > scratch->size) {
        scratch->bytes = g_realloc(scratch->bytes, size);
        scratch->size = size;
    }
    return scratch->bytes;
}

void encoder_thread_state_clear(struct encoder_thread_state *thread_state)
{
    g_free(thread_state->colors.bytes);
    g_free(thread_state->filtered.bytes);
    g_free(thread_state->output.bytes);
    g_clear_pointer(&thread_state->jpeg, jpeg_writer_free);
    g_free(thread_state->deflater);
    g_clear_pointer(&thread_state->font, font_free);
}

const uint8_t *encode_job_get_stripe_colors(const struct encode_job *job, const struct encode_stripe *stripe,
                                            struct encoder_thread_state *thread_state, size_t *stride)
{
    const struct encode_request *request = &job->request;
    const struct image *image = &request->image;
    const uint8_t *source = image->planes[0] + (size_t)stripe->top * image->strides[0];
    if (image->layout == PIXELS_RGBX) {
        *stride = image->strides[0];
        return source;
    }

    *stride = 4 * (size_t)image->width;
    uint8_t *colors = encode_scratch_reserve(&thread_state->colors, *stride * stripe->row_count);
    for (int y = 0; y < stripe->row_count; y++)
        palette_map_values(job->palette, (const float *)(source + y * image->strides[0]), image->width,
                           colors + y * *stride);
    if (request->legend && !job->palette->gray) {
        if (!thread_state->font)
            thread_state->font = font_create();
        struct canvas canvas = {colors, image->width, stripe->top, stripe->row_count, thread_state->font};
        legend_draw_overlay(&canvas, image->height, &request->scale);
    }
    return colors;
}

size_t encode_job_sum_stripe_bytes(const struct encode_job *job)
{
    size_t total = 0;
    for (int i = 0; i < job->stripe_count; i++)
        total += job->stripes[i].size;
    return total;
}
