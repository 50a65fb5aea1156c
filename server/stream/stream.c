#include "server/stream/stream.h"

#include <math.h>

#include "server/jobs/clock.h"
#include "server/stream/adaptive_quality.h"
#include "server/stream/frame_cache.h"

#define STATIC_QUALITY 95 /* minimum JPEG quality once the view stops changing */
/* Time without a view change before refinement. It is longer on a slow device, where a superseded frame
 * wastes more time. */
#define MIN_REFINE_DELAY_MS 150.0
#define MAX_REFINE_DELAY_MS 400.0
#define REFINE_MAX_SAMPLES 64
#define REFINE_MIN_SAMPLES 8 /* fewer give no visible improvement over one */
#define REFINE_BUDGET_MS 5000.0
#define FAST_REFINE_MS 250.0          /* below this, STAGE_FULL_QUALITY is skipped to save bandwidth */
#define MAX_SUPERSEDED_WAIT_MS 3000.0 /* a frame of an outdated view is canceled if it needs longer */
#define MAX_PACING_CREDIT_MS 20.0
#define MAX_UNRESERVED_PIXELS ((size_t)2560 * 1440)
#define MEMORY_RETRY_MS 50

/* Progressive refinement: after each view change, a stream passes through the stages that apply, in order. */
enum refinement_stage {
    STAGE_MOTION,       /* at the levels of adaptive_quality.h */
    STAGE_FULL_QUALITY, /* full size, detail and JPEG quality, with one sample */
    STAGE_REFINED,      /* the same with multiple samples */
    STAGE_IDLE,
};

struct frame_stream {
    struct stream_options options;
    uv_timer_t timer;
    bool running, adaptive;
    double max_fps;

    enum refinement_stage next_stage;
    double changed_at, due_at;
    double pass_ms; /* GPU time per sample of the last frame if it had full size and detail, else NaN */
    double full_quality_ms;

    struct frame_subscription pending;
    enum refinement_stage pending_stage;
    int64_t pending_tag;
    struct frame_subscription last_sent; /* keeps the frame cached for streams that share the view */

    int64_t seq;
    struct congestion_control congestion;
    struct adaptive_quality quality;
};

static void send_message(const struct frame_stream *stream, struct jsonrpc_message *message)
{
    stream->options.callbacks->send(stream->options.user, message);
}

static bool is_backpressured(const struct frame_stream *stream)
{
    return stream->options.callbacks->is_backpressured(stream->options.user);
}

static void schedule_update(const struct frame_stream *stream)
{
    stream->options.callbacks->schedule_update(stream->options.user);
}

static void release_pending_frame(struct frame_stream *stream)
{
    frame_remove_subscription(&stream->pending);
    stream->options.callbacks->reserve_memory(stream->options.user, 0);
}

/* Smaller frames are not reserved: the connection limit bounds them, as a stream has one at a time. */
static bool reserve_frame_memory(const struct frame_stream *stream)
{
    const struct view_image *image = &stream->options.view->image;
    size_t pixel_count = (size_t)image->width * (size_t)image->height;
    return pixel_count <= MAX_UNRESERVED_PIXELS ||
           stream->options.callbacks->reserve_memory(stream->options.user, pixel_count / 2);
}

bool stream_is_running(const struct frame_stream *stream)
{
    return stream->running;
}

static int get_refined_sample_count(const struct frame_stream *stream)
{
    const struct view *view = stream->options.view;
    int samples = view->output == OUTPUT_COLOR || view->output == OUTPUT_SHADOW ? REFINE_MAX_SAMPLES : 1;
    while (samples > 1 && samples * stream->pass_ms > REFINE_BUDGET_MS)
        samples /= 2;
    return MAX(samples >= REFINE_MIN_SAMPLES ? samples : 1, view->image.samples);
}

static enum refinement_stage get_next_stage(const struct frame_stream *stream, enum refinement_stage stage)
{
    if (!stream->adaptive || stage == STAGE_REFINED)
        return STAGE_IDLE;
    int samples = get_refined_sample_count(stream);
    if (stage == STAGE_FULL_QUALITY)
        return samples > 1 ? STAGE_REFINED : STAGE_IDLE;
    return samples > 1 && samples * stream->pass_ms < FAST_REFINE_MS ? STAGE_REFINED : STAGE_FULL_QUALITY;
}

static void record_frame_cost(struct frame_stream *stream, const struct shared_frame *frame)
{
    const struct view *view = stream->options.view;
    bool is_full_detail = frame->device_level <= 0 && frame->view.image.width == view->image.width &&
                          !output_is_accumulated(view->output);
    stream->pass_ms = is_full_detail ? frame->gpu_ms / frame->view.image.samples : NAN;
    if (stream->pending_stage == STAGE_MOTION)
        adaptive_quality_record_frame(&stream->quality, frame->total_ms, frame->jpeg->size);
    else if (stream->pending_stage == STAGE_FULL_QUALITY)
        stream->full_quality_ms = frame->gpu_ms;
}

static void send_frame(struct frame_stream *stream, const struct shared_frame *frame)
{
    char tag[sizeof "-9223372036854775808"] = "null";
    if (stream->pending_tag != FIELD_UNSET_LONG)
        g_snprintf(tag, sizeof tag, "%" G_GINT64_FORMAT, stream->pending_tag);
    bool final = !stream->adaptive || stream->next_stage == STAGE_IDLE;
    /* The shared fields continue the object, so their opening brace is skipped. */
    struct jsonrpc_message *message =
        jsonrpc_format_notification("frame", NULL, "{\"seq\":%" G_GINT64_FORMAT ",\"tag\":%s,\"final\":%s,%s",
                                    ++stream->seq, tag, final ? "true" : "false", frame->shared_fields + 1);
    message->payload = shared_buffer_ref(frame->jpeg);
    congestion_control_record_send(&stream->congestion, stream->seq, frame->jpeg->size,
                                   stream->pending_stage == STAGE_MOTION, clock_get_ms());
    stream->options.frame_cache->frames_sent++;
    stream->options.frame_cache->bytes_sent += frame->jpeg->size;
    send_message(stream, message);
}

static void on_frame_done(void *owner, const struct error *error)
{
    struct frame_stream *stream = owner;
    struct shared_frame *frame = stream->pending.frame;
    if (error) {
        send_message(stream, jsonrpc_create_error(NULL, error));
    } else {
        record_frame_cost(stream, frame);
        if (stream->next_stage != STAGE_MOTION)
            stream->next_stage = get_next_stage(stream, stream->pending_stage);
        send_frame(stream, frame);
        frame_remove_subscription(&stream->last_sent);
        if (stream->options.callbacks->is_view_shared(stream->options.user))
            frame_add_subscription(&stream->last_sent, frame);
    }
    release_pending_frame(stream);
    schedule_update(stream);
}

static void on_frame_progress(void *owner, double fraction)
{
    struct frame_stream *stream = owner;
    double remaining_ms = (clock_get_ms() - stream->pending.frame->submitted_at) * (1 - fraction) / fraction;
    if (stream->next_stage == STAGE_MOTION && remaining_ms > MAX_SUPERSEDED_WAIT_MS) {
        release_pending_frame(stream);
        schedule_update(stream);
    } else if (!is_backpressured(stream)) {
        json_t *params = json_pack("{sn so}", "id", "fraction", number_to_json(fraction));
        send_message(stream, jsonrpc_create_notification("progress", params, NULL));
    }
}

/* Adjusts `image` for `next_stage`, and returns the device level or FULL_DETAIL. */
static int select_frame_quality(struct frame_stream *stream, struct view_image *image, double now_ms)
{
    if (!stream->adaptive)
        return FULL_DETAIL;
    if (stream->next_stage == STAGE_MOTION) {
        adaptive_quality_update_network_level(&stream->quality, &stream->congestion, stream->max_fps, now_ms);
        adaptive_quality_reduce_image(&stream->quality, image);
        return stream->quality.device_level;
    }
    image->quality = MAX(image->quality, STATIC_QUALITY);
    image->samples = stream->next_stage == STAGE_REFINED ? get_refined_sample_count(stream) : 1;
    return FULL_DETAIL;
}

static void subscribe_to_frame(struct frame_stream *stream, const struct scene *scene, int64_t tag,
                               double now_ms)
{
    struct view shallow_copy = *stream->options.view;
    struct frame_request request = {
        .view = &shallow_copy,
        .scene = scene,
        .device_level = select_frame_quality(stream, &shallow_copy.image, now_ms),
        .client_id = stream->options.client_id,
        .live = stream->next_stage != STAGE_REFINED,
    };
    stream->pending_stage = stream->next_stage;
    stream->pending_tag = tag;
    stream->next_stage = STAGE_IDLE;
    struct error error;
    if (!frame_cache_subscribe(stream->options.frame_cache, &stream->pending, &request, &error)) {
        release_pending_frame(stream);
        stream_report_error(stream, &error);
    } else if (!stream->pending.frame->job) {
        on_frame_done(stream, NULL);
    }
}

static void on_timer(uv_timer_t *timer)
{
    schedule_update(timer->data);
}

static double get_next_frame_time(const struct frame_stream *stream)
{
    if (stream->next_stage == STAGE_MOTION)
        return stream->due_at;
    return fmax(stream->due_at, stream->changed_at +
                                    CLAMP(stream->full_quality_ms, MIN_REFINE_DELAY_MS, MAX_REFINE_DELAY_MS));
}

void stream_request_frame(struct frame_stream *stream, const struct scene *scene, int64_t tag)
{
    if (!stream->running || stream->pending.frame || stream->next_stage == STAGE_IDLE || !scene)
        return;

    /* Wait for the frame rate limit and the refinement delay. */
    double now_ms = clock_get_ms(), wait_ms = get_next_frame_time(stream) - now_ms;
    if (wait_ms > 0) {
        uv_update_time(stream->timer.loop);
        uv_timer_start(&stream->timer, on_timer, (uint64_t)ceil(fmin(wait_ms, INT32_MAX)), 0);
        return;
    }

    /* Wait for the network. An ack or a completed write schedules the next attempt. */
    if (!congestion_control_admit_frame(&stream->congestion, stream->quality.frame_bytes, now_ms) ||
        is_backpressured(stream))
        return;

    if (!reserve_frame_memory(stream)) {
        uv_timer_start(&stream->timer, on_timer, MEMORY_RETRY_MS, 0);
        return;
    }

    /* Credit this frame's lateness to the next, so that timer jitter does not lower the frame rate. With
     * less than a whole interval of credit, input at exactly max_fps would never recover from a delay. */
    if (stream->max_fps > 0) {
        double interval_ms = 1000 / stream->max_fps;
        double max_credit_ms = fmin(interval_ms, MAX_PACING_CREDIT_MS);
        stream->due_at = fmax(stream->due_at, now_ms - max_credit_ms) + interval_ms;
    }
    if (stream->next_stage == STAGE_MOTION)
        stream->options.callbacks->on_motion_frame(stream->options.user);
    subscribe_to_frame(stream, scene, tag, now_ms);
}

void stream_invalidate_view(struct frame_stream *stream)
{
    if (!stream->running)
        return;
    stream->next_stage = STAGE_MOTION;
    stream->changed_at = clock_get_ms();
    /* Never cancel a motion frame that has started, or continuous input would starve the stream. */
    const struct shared_frame *frame = stream->pending.frame;
    if (frame && (stream->pending_stage != STAGE_MOTION || !frame->job->started)) {
        release_pending_frame(stream);
        stream->due_at = 0;
    }
    schedule_update(stream);
}

void stream_report_error(struct frame_stream *stream, const struct error *error)
{
    if (stream->running)
        send_message(stream, jsonrpc_create_error(NULL, error));
}

bool stream_acknowledge_frame(struct frame_stream *stream, int64_t seq)
{
    if (seq > stream->seq)
        return false;
    congestion_control_record_ack(&stream->congestion, seq, clock_get_ms());
    schedule_update(stream);
    return true;
}

struct frame_stream *stream_create(const struct stream_options *options)
{
    struct frame_stream *stream = g_new(struct frame_stream, 1);
    *stream = (struct frame_stream){
        .options = *options,
        .pending = {.owner = stream, .on_progress = on_frame_progress, .on_done = on_frame_done},
    };
    adaptive_quality_init(&stream->quality, render_queue_is_software(options->frame_cache->render_queue));
    uv_timer_init(options->loop, &stream->timer);
    stream->timer.data = stream;
    return stream;
}

void stream_start(struct frame_stream *stream, bool adaptive, double max_fps)
{
    stream_stop(stream);
    stream->running = true;
    stream->adaptive = adaptive;
    stream->max_fps = max_fps;
    stream->due_at = 0;
    stream_invalidate_view(stream);
}

void stream_stop(struct frame_stream *stream)
{
    stream->running = false;
    release_pending_frame(stream);
    frame_remove_subscription(&stream->last_sent);
    congestion_control_clear_unacked(&stream->congestion);
    uv_timer_stop(&stream->timer);
}

static void on_timer_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void stream_destroy(struct frame_stream *stream)
{
    stream_stop(stream);
    uv_close((uv_handle_t *)&stream->timer, on_timer_closed);
}
