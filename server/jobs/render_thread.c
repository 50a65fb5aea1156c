#include "server/jobs/render_thread.h"

#include <math.h>

#include "common/base/log.h"
#include "common/base/memory_limit.h"
#include "server/encode/jpeg_segments.h"
#include "server/jobs/clock.h"
#include "server/jobs/job.h"
#include "server/jobs/residency.h"
#include "server/scene/scene_objects.h"

/* One batch runs while the next is queued. A retry in add_slice may submit one more. */
#define MAX_PENDING_BATCHES (RENDER_MAX_BATCHES - 1)
#define MAX_INLINE_JPEG_PIXELS (2560 * 1440)
#define LIVE_MAX_PASSES 16
#define PROGRESS_INTERVAL_MS 250.0
#define POLL_INTERVAL_MS 10.0 /* for deferred jobs and window events */
/* Commands cannot interrupt a fence wait, so the timeout is short while the GPU has capacity. */
#define SHORT_FENCE_TIMEOUT_NS 100000
#define LONG_FENCE_TIMEOUT_NS 10000000

struct in_flight_slice {
    struct time_slice time_slice;
    double submit_ms;
};

struct render_thread {
    struct render_thread_shared *shared;
    struct gl_context *context;
    struct renderer *renderer;
    struct encoder *encoder;
    struct scheduler *scheduler;
    struct residency residency;
    GQueue jobs;
    struct in_flight_slice in_flight[RENDER_MAX_SLICES]; /* the pending slices, oldest first */
    int in_flight_count;
    bool window_open, stopping;
};

static void record_heartbeat(struct render_thread *thread)
{
    watchdog_record_heartbeat(&thread->shared->watchdog, thread->shared->info.software, clock_get_ms());
}

static void report_job_finished(struct gpu_job *job)
{
    message_queue_post(job->replies, (struct thread_message){.kind = REPLY_FINISHED, .target = job});
}

static void free_render_state(struct render_thread *thread, struct gpu_job *job)
{
    scheduler_remove_entry(thread->scheduler, &job->entry);
    scheduler_release_memory(&job->entry);
    if (job->render)
        render_job_destroy(job->render);
    job->render = NULL;
}

/* The caller must have set `job->error`. */
static void abort_job(struct render_thread *thread, struct gpu_job *job)
{
    free_render_state(thread, job);
    job->rendered = job->failed = true;
    report_job_finished(job);
}

static void abort_unrendered_job(struct render_thread *thread, struct gpu_job *job, enum error_code code,
                                 const char *reason)
{
    if (job->rendered)
        return;
    error_set(&job->error, code, "%s", reason);
    abort_job(thread, job);
}

static bool check_context(struct render_thread *thread)
{
    if (!thread->shared->context_is_lost && gl_context_is_lost(thread->context)) {
        log_error("the GL context was lost; the server must be restarted");
        thread->shared->context_is_lost = true;
    }
    if (!thread->shared->context_is_lost)
        return true;
    for (GList *link = thread->jobs.head; link; link = link->next)
        abort_unrendered_job(thread, link->data, ERROR_DEVICE, "the GL context was lost in a GPU reset");
    return false;
}

/* A software device with its default rasterizer is slower at JPEG than libjpeg, and a window needs the
 * pixels. */
static enum pixel_layout select_pixel_layout(const struct render_thread *thread,
                                             const struct encode_request *encoding)
{
    const struct render_thread_shared *shared = thread->shared;
    bool needs_pixels = shared->context.window || (shared->info.software && shared->raster == RASTER_FIXED);
    return encoding->format == IMAGE_JPEG && needs_pixels
               ? PIXELS_RGBX
               : encode_get_pixel_layout(encoding->format, encoding->quality);
}

static struct render_request build_render_request(const struct render_thread *thread, struct gpu_job *job)
{
    const struct comparison *comparison = &job->resolved.comparison;
    return (struct render_request){
        .params = &job->resolved.params,
        .comparison = comparison->mode == COMPARE_NONE ? NULL : comparison,
        .layout = select_pixel_layout(thread, &job->encoding),
        .jpeg_tables = jpeg_get_tables(job->encoding.quality),
        .arrays = job->arrays,
        .cancel_flag = &job->canceled,
        .owner = job,
    };
}

static void accept_job(struct render_thread *thread, struct gpu_job *job)
{
    const struct render_params *params = &job->resolved.params;
    job->replies = &thread->shared->replies;
    job->thread_link.data = job;
    g_queue_push_tail_link(&thread->jobs, &job->thread_link);
    struct render_request request = build_render_request(thread, job);
    job->entry = (struct scheduler_entry){
        .owner = job,
        .client_id = job->client_id,
        .live = job->live && job_count_passes(job) <= LIVE_MAX_PASSES,
        .pixel_count = (double)params->width * params->height,
        .pass_count = job_count_passes(job),
        .memory_bytes = render_job_estimate_size(&request),
    };
    scheduler_add_entry(thread->scheduler, &job->entry);
}

static void release_job(struct render_thread *thread, struct gpu_job *job)
{
    free_render_state(thread, job);
    g_queue_unlink(&thread->jobs, &job->thread_link);
    job_destroy(job);
}

static void handle_command(struct render_thread *thread, const struct thread_message *command)
{
    switch (command->kind) {
    case COMMAND_SUBMIT:
        accept_job(thread, command->target);
        break;
    case COMMAND_CANCEL:
        abort_unrendered_job(thread, command->target, ERROR_CANCELLED, "cancelled");
        break;
    case COMMAND_RELEASE:
        release_job(thread, command->target);
        break;
    case COMMAND_EVICT:
        residency_evict_scene(&thread->residency, command->target);
        message_queue_post(&thread->shared->replies,
                           (struct thread_message){.kind = REPLY_EVICTED, .target = command->target});
        break;
    case COMMAND_CHECK_CONTEXT:
        check_context(thread);
        break;
    default:
        thread->stopping = true;
    }
}

static void process_commands(struct render_thread *thread, double timeout_ms)
{
    struct render_thread_shared *shared = thread->shared;
    if (timeout_ms > 0)
        watchdog_disarm(&shared->watchdog);
    size_t count;
    const struct thread_message *commands = message_queue_take_all(&shared->commands, timeout_ms, &count);
    if (timeout_ms > 0)
        record_heartbeat(thread);
    for (size_t i = 0; i < count; i++)
        handle_command(thread, &commands[i]);
}

static void present_image(struct render_thread *thread, const struct image *image)
{
    if (!thread->window_open || gl_context_present(thread->context, image))
        return;
    thread->window_open = false;
    message_queue_post(&thread->shared->replies, (struct thread_message){.kind = REPLY_WINDOW_CLOSED});
}

/* Runs on an encoder thread. */
static void on_image_encoded(void *owner, struct encode_result encoded)
{
    struct gpu_job *job = owner;
    job->payload = encoded.file;
    job->encode_ms = encoded.encode_ms;
    if (!job->payload)
        job->failed = !error_set(&job->error, ERROR_SYSTEM, "out of memory while encoding the image");
    else
        job_write_description(job);
    report_job_finished(job);
}

static void map_object_indices(void *owner, uint32_t *indices, size_t count)
{
    scene_map_to_primary_objects(((const struct gpu_job *)owner)->scene, indices, count);
}

static void deliver_result(struct render_thread *thread, struct gpu_job *job,
                           const struct render_result *result)
{
    job->rendered = true;
    job->result = *result;
    struct encode_request request = job->encoding;
    request.image = job->result.arrays[job->resolved.params.output] = result->image;
    request.arrays = job->result.arrays;
    request.live = job->entry.live;
    request.done = on_image_encoded;
    request.map_object_indices = job->scene->metadata->secondary_copy_count > 0 ? map_object_indices : NULL;
    request.owner = job;
    /* Waking a thread takes about as long as joining the segments, and no other job waits for this one. */
    bool is_idle = thread->in_flight_count == 0 && !scheduler_has_work(thread->scheduler);
    if (is_idle && request.live && pixel_layout_get_jpeg_sampling(result->image.layout) &&
        job->entry.pixel_count <= MAX_INLINE_JPEG_PIXELS)
        encoder_encode_inline(thread->encoder, &request);
    else
        encoder_submit(thread->encoder, &request);
    present_image(thread, &result->image);
}

static void report_progress(struct gpu_job *job, double fraction, double now_ms)
{
    if (now_ms - job->reported_at < PROGRESS_INTERVAL_MS)
        return;
    job->reported_at = now_ms;
    message_queue_post(job->replies,
                       (struct thread_message){.kind = REPLY_PROGRESS, .target = job, .fraction = fraction});
}

static bool collect_slice(struct render_thread *thread, uint64_t timeout_ns)
{
    struct render_slice slice;
    if (thread->in_flight_count == 0 || !renderer_collect_slice(thread->renderer, timeout_ns, &slice))
        return false;
    record_heartbeat(thread);
    struct in_flight_slice oldest = thread->in_flight[0];
    memmove(thread->in_flight, thread->in_flight + 1, (size_t)--thread->in_flight_count * sizeof oldest);

    struct gpu_job *job = slice.owner;
    double now_ms = clock_get_ms();
    /* Submission blocks this thread, and on a software device includes all rendering. */
    double cost_ms = fmax(slice.gpu_ms, oldest.submit_ms);
    scheduler_complete_slice(thread->scheduler, &oldest.time_slice, job ? &job->entry : NULL, cost_ms,
                             now_ms);
    if (!job)
        return true;
    job->gpu_ms += slice.gpu_ms;
    if (!slice.result)
        report_progress(job, slice.progress, now_ms);
    else if (check_context(thread))
        deliver_result(thread, job, slice.result);
    return true;
}

/* Frees the page cache's memory for an allocation that has failed. Returns false if a retry is useless. */
static bool reclaim_memory(struct render_thread *thread, const struct error *error)
{
    renderer_submit_batch(thread->renderer);
    return error->code == ERROR_DEVICE && page_cache_clear(thread->residency.cache);
}

static bool start_job(struct render_thread *thread, struct gpu_job *job, double now_ms)
{
    struct render_request request = build_render_request(thread, job);
    request.scene = residency_use_scene(&thread->residency, job->resident);
    job->started = true;
    job->queue_ms = now_ms - job->submitted_at;
    job->reported_at = now_ms;
    do
        job->render = render_job_create(thread->renderer, &request, &job->error);
    while (!job->render && reclaim_memory(thread, &job->error));
    return job->render;
}

/* If it fails, retries with an empty batch, and then once with an empty page cache. */
static enum load_status add_slice(struct render_thread *thread, struct gpu_job *job)
{
    enum load_status status = render_job_add_slice(job->render, &job->error);
    if (status == LOAD_FAILED && renderer_count_open_slices(thread->renderer) > 0) {
        renderer_submit_batch(thread->renderer);
        status = render_job_add_slice(job->render, &job->error);
    }
    if (status == LOAD_FAILED && !job->has_reclaimed_memory && reclaim_memory(thread, &job->error)) {
        job->has_reclaimed_memory = true;
        status = render_job_add_slice(job->render, &job->error);
    }
    return status;
}

/* Loads some of the job's pages or adds a slice to the open batch. Returns true if it added a slice. */
static bool run_time_slice(struct render_thread *thread, struct gpu_job *job, double now_ms)
{
    enum load_status status =
        job->render || start_job(thread, job, now_ms) ? add_slice(thread, job) : LOAD_FAILED;
    if (status == LOAD_FAILED)
        abort_job(thread, job);
    if (status != LOAD_COMPLETE)
        return false;
    if (!render_job_has_more_slices(job->render))
        scheduler_remove_entry(thread->scheduler, &job->entry);
    return true;
}

static bool has_gpu_capacity(const struct render_thread *thread)
{
    int max_batch_count = thread->shared->info.software ? 1 : MAX_PENDING_BATCHES;
    return renderer_count_pending_batches(thread->renderer) < max_batch_count &&
           scheduler_has_gpu_capacity(thread->scheduler);
}

/* Returns false if no job is runnable, or the batch is full. */
static bool schedule_next_slice(struct render_thread *thread)
{
    double start_ms = clock_get_ms();
    struct time_slice time_slice;
    struct scheduler_entry *entry = scheduler_grant_slice(thread->scheduler, start_ms, &time_slice);
    if (!entry)
        return false;
    bool pending = run_time_slice(thread, entry->owner, start_ms);
    double now_ms = clock_get_ms();
    if (pending)
        thread->in_flight[thread->in_flight_count++] =
            (struct in_flight_slice){time_slice, now_ms - start_ms};
    else
        scheduler_complete_slice(thread->scheduler, &time_slice, NULL, now_ms - start_ms, now_ms);
    record_heartbeat(thread);
    return true;
}

/* Also divides this thread's time for the batch equally among its slices, which start at `first_index`. */
static void submit_batch(struct render_thread *thread, int first_index)
{
    double start_ms = clock_get_ms();
    renderer_submit_batch(thread->renderer);
    double total_ms = clock_get_ms() - start_ms;
    for (int i = first_index; i < thread->in_flight_count; i++)
        total_ms += thread->in_flight[i].submit_ms;
    for (int i = first_index; i < thread->in_flight_count; i++)
        thread->in_flight[i].submit_ms = total_ms / (thread->in_flight_count - first_index);
}

/* Submits the slices that are runnable now, and never waits for more. Returns false if there are none. */
static bool schedule_next_batch(struct render_thread *thread)
{
    int first_index = thread->in_flight_count;
    scheduler_begin_batch(thread->scheduler);
    if (!has_gpu_capacity(thread) || !schedule_next_slice(thread))
        return false;
    /* Stop after a time slice that did not add to the batch: an upload, a failure or an early submission. */
    for (int count = 1; renderer_count_open_slices(thread->renderer) == count; count++)
        if (!schedule_next_slice(thread))
            break;
    submit_batch(thread, first_index);
    return true;
}

/* Returns the timeout in milliseconds for the next wait on the command queue. */
static double run_iteration(struct render_thread *thread)
{
    if (thread->shared->context_is_lost) {
        check_context(thread);
        return INFINITY;
    }
    if (collect_slice(thread, 0) || schedule_next_batch(thread))
        return 0;
    if (thread->in_flight_count > 0) {
        collect_slice(thread, has_gpu_capacity(thread) ? SHORT_FENCE_TIMEOUT_NS : LONG_FENCE_TIMEOUT_NS);
        return 0;
    }
    present_image(thread, NULL);
    return thread->window_open || scheduler_has_work(thread->scheduler) ? POLL_INTERVAL_MS : INFINITY;
}

static bool open_device(struct render_thread *thread)
{
    struct render_thread_shared *shared = thread->shared;
    thread->context = gl_context_create(&shared->context, &shared->error);
    if (!thread->context)
        return false;
    shared->info = *gl_context_get_info(thread->context);
    thread->renderer = renderer_create(
        device_select_profile(device_query_identity(shared->info.software), shared->requested_raster),
        &shared->error);
    if (!thread->renderer)
        return false;
    shared->raster = renderer_get_rasterizer_kind(thread->renderer);
    if (shared->info.software)
        log_warning("rendering in software, which is slow, on %s", shared->info.renderer);
    else
        log_info("rendering on %s", shared->info.renderer);
    /* On a software device, allocation fails only when the host is out of memory, so set a budget. */
    thread->residency.cache = page_cache_create((struct page_cache_options){
        .max_bytes = shared->gpu_memory_bytes,
        .retained_bytes = shared->info.software ? memory_limit_get_pool_bytes(MEMORY_SOFTWARE_PAGES) : 0});
    thread->window_open = shared->context.window;
    thread->encoder = encoder_create(0, &shared->error);
    return thread->encoder;
}

static void close_device(struct render_thread *thread)
{
    if (thread->encoder)
        encoder_destroy(thread->encoder);
    while (thread->jobs.head)
        release_job(thread, thread->jobs.head->data);
    residency_destroy(&thread->residency);
    if (thread->renderer)
        renderer_destroy(thread->renderer);
    if (thread->context)
        gl_context_destroy(thread->context);
}

void render_thread_run(void *shared)
{
    struct render_thread thread = {
        .shared = shared, .scheduler = scheduler_create(memory_limit_get_pool_bytes(MEMORY_STARTED_JOBS))};
    thread.shared->initialized = open_device(&thread);
    message_queue_post(&thread.shared->replies, (struct thread_message){.kind = REPLY_READY});
    while (thread.shared->initialized && !thread.stopping) {
        double timeout_ms = run_iteration(&thread);
        thread.shared->scene_bytes = page_cache_get_used_bytes(thread.residency.cache);
        thread.shared->job_bytes = scheduler_get_reserved_bytes(thread.scheduler);
        process_commands(&thread, timeout_ms);
    }
    close_device(&thread);
    scheduler_destroy(thread.scheduler);
}
