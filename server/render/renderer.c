#include "server/render/renderer.h"

#include "server/gl/readback_pool.h"
#include "server/render/job_partition.h"
#include "server/render/pass_executor.h"
#include "server/render/shading/array_export.h"

/* The part of a pass's GPU time that is independent of its size equals that of about this many pixels. */
#define FIXED_COST_PIXELS 1e6
#define MAX_SPARE_ACCUMULATORS 4
#define MAX_SPARE_ACCUMULATOR_PIXELS (2048 * 2048)
#define UPLOAD_STEP_BYTES ((size_t)8 << 20)

_Static_assert(MAX_CASCADES == RENDER_MAX_CASCADES, "RENDER_MAX_CASCADES must equal MAX_CASCADES");

const char *const render_stage_names[RENDER_STAGE_COUNT] = {
    [RENDER_STAGE_CULL] = "cull",
    [RENDER_STAGE_VISIBILITY] = "visibility",
    [RENDER_STAGE_SURFACE] = "surface",
    [RENDER_STAGE_FIT] = "fit",
    [RENDER_STAGE_CASTER_CULL] = "caster_cull",
    [RENDER_STAGE_CASTERS] = "casters",
    [RENDER_STAGE_MOMENTS] = "moments",
    [RENDER_STAGE_EDGES] = "edges",
    [RENDER_STAGE_SHADE] = "shade",
    [RENDER_STAGE_OUTPUT] = "output",
};

_Static_assert(RENDER_MAX_BATCH_SLICES <= MAX_COMMAND_LISTS, "each slice of a batch needs a command list");
_Static_assert(RENDER_MAX_BATCHES == SUBMISSION_SLOT_COUNT, "each pending batch needs a submission slot");

struct render_job {
    struct renderer *renderer;
    struct job_partition partition;
    size_t submitted_count, load_attempt_count;
    uint64_t gbuffer_id; /* identifies the G-buffer of the last recorded pass among those of all jobs */
    struct gl_texture accumulator;
    struct gl_buffer *readback;
    struct gl_buffer *staging; /* if not NULL, shaders write here, and it is copied to `readback` */
    struct render_result result;
};

struct pending_slice {
    struct render_job *job; /* NULL once the job is destroyed */
    size_t index;
    double weight; /* its share of the batch's GPU time, relative to the batch's other slices */
};

/* Slices that the GPU renders together, each with its own executor. */
struct slice_batch {
    struct pending_slice slices[RENDER_MAX_BATCH_SLICES];
    int slice_count, collected_count;
    GLsync fence; /* NULL once it has signaled */
    struct gpu_timer timer;
    double stage_ms[RENDER_STAGE_COUNT], total_weight;
};

struct renderer {
    struct device_profile profile;
    struct pass_device device;
    struct pass_executor *executors[RENDER_MAX_BATCH_SLICES]; /* created on first use */
    uint64_t executor_gbuffer_ids[RENDER_MAX_BATCH_SLICES], last_gbuffer_id;
    struct readback_pool readback_pool, staging_pool;
    /* Those of destroyed jobs, because allocating one can take longer than a pass. */
    struct gl_texture spare_accumulators[MAX_SPARE_ACCUMULATORS];
    int spare_accumulator_count;
    struct slice_batch
        batches[RENDER_MAX_BATCHES]; /* a ring buffer; the open batch follows the pending ones */
    int oldest_slot, pending_count;
    struct gl_buffer pass_readbacks; /* a struct pass_readback for each slice of `batches` */
};

static void destroy_executor(struct pass_executor *executor)
{
    pass_executor_destroy(executor);
    g_free(executor);
}

static struct pass_executor *get_executor(struct renderer *renderer, int index, struct error *error)
{
    if (renderer->executors[index])
        return renderer->executors[index];
    struct pass_executor *executor = g_new(struct pass_executor, 1);
    struct rasterizer *rasterizer = renderer->profile.raster == RASTER_COMPUTE
                                        ? compute_rasterizer_create(&renderer->profile)
                                        : hardware_rasterizer_create(&renderer->profile);
    if (pass_executor_init(executor, &renderer->device, index, rasterizer, error))
        renderer->executors[index] = executor;
    else
        destroy_executor(executor);
    return renderer->executors[index];
}

struct renderer *renderer_create(struct device_profile profile, struct error *error)
{
    if (profile.raster == RASTER_FIXED && !epoxy_has_gl_extension("GL_ARB_indirect_parameters")) {
        error_set(error, ERROR_DEVICE,
                  "the GL driver lacks GL_ARB_indirect_parameters; try --raster compute");
        return NULL;
    }

    struct renderer *renderer = g_new0(struct renderer, 1);
    renderer->profile = profile;
    renderer->staging_pool.is_staging = true;
    renderer->device.is_synchronous = profile.is_synchronous;
    renderer->device.programs = program_cache_create();
    for (int i = 0; i < RENDER_MAX_BATCHES; i++)
        gpu_timer_init(&renderer->batches[i].timer);
    if (command_queue_init(&renderer->device.queue, error) && get_executor(renderer, 0, error) &&
        gl_buffer_reserve_readback(&renderer->pass_readbacks,
                                   RENDER_MAX_SLICES * sizeof(struct pass_readback), error))
        return renderer;
    renderer_destroy(renderer);
    return NULL;
}

void renderer_destroy(struct renderer *renderer)
{
    for (int i = 0; i < RENDER_MAX_BATCHES; i++) {
        glDeleteSync(renderer->batches[i].fence);
        gpu_timer_destroy(&renderer->batches[i].timer);
    }
    gl_buffer_free(&renderer->pass_readbacks);
    gl_buffer_free(&renderer->device.results);
    readback_pool_clear(&renderer->readback_pool);
    readback_pool_clear(&renderer->staging_pool);
    for (int i = 0; i < renderer->spare_accumulator_count; i++)
        gl_texture_free(&renderer->spare_accumulators[i]);
    for (int i = 0; i < RENDER_MAX_BATCH_SLICES; i++)
        g_clear_pointer(&renderer->executors[i], destroy_executor);
    command_queue_destroy(&renderer->device.queue);
    program_cache_destroy(renderer->device.programs);
    g_free(renderer);
}

enum rasterizer_kind renderer_get_rasterizer_kind(const struct renderer *renderer)
{
    return renderer->profile.raster;
}

static size_t limit_band_pixels(const struct render_params *params, size_t limit)
{
    size_t technique_limit = technique_get_descriptor(params)->max_band_pixels;
    /* A technique's limit is for the fastest devices, and shrinks with the device's. */
    return technique_limit ? technique_limit * limit / MAX_BAND_PIXELS : limit;
}

static struct job_partition partition_request(const struct render_request *request, size_t pixel_limit)
{
    size_t max_band_pixels = limit_band_pixels(request->params, pixel_limit);
    if (request->comparison && request->comparison->mode != COMPARE_NONE)
        max_band_pixels = MIN(max_band_pixels, limit_band_pixels(&request->comparison->other, pixel_limit));
    return job_partition_create(request, max_band_pixels);
}

static size_t get_readback_size(const struct job_partition *partition)
{
    const struct render_request *request = &partition->request;
    return request->arrays
               ? array_layout_compute(request->arrays, request->params->width, request->params->height).size
               : output_get_size(partition->layout, request->params->width, request->params->height);
}

static bool needs_accumulator(const struct job_partition *partition)
{
    if (partition->request.arrays)
        return partition->request.arrays & SHADED_OUTPUTS;
    return partition->pass_count > 1 || output_is_accumulated(partition->request.params->output);
}

size_t render_job_estimate_size(const struct render_request *request)
{
    struct job_partition partition = partition_request(request, MAX_BAND_PIXELS);
    return get_readback_size(&partition) +
           needs_accumulator(&partition) * sizeof(vec4) * request->params->width * partition.band_rows;
}

static struct shading_target get_shading_target(struct render_job *job)
{
    return (struct shading_target){needs_accumulator(&job->partition) ? &job->accumulator : NULL,
                                   {job->partition.layout, job->partition.request.jpeg_tables,
                                    job->staging ? job->staging : job->readback}};
}

static bool reserve_image(struct render_job *job, struct error *error)
{
    job->readback =
        readback_pool_acquire(&job->renderer->readback_pool, get_readback_size(&job->partition), error);
    if (!job->readback)
        return false;
    const struct render_params *params = job->partition.request.params;
    struct image *image = &job->result.image;
    if (job->partition.request.arrays) {
        array_layout_map_images(job->partition.request.arrays, params->width, params->height,
                                job->readback->mapping, job->result.arrays);
        *image = job->result.arrays[params->output];
        if (!job->renderer->profile.has_copy_engine)
            return true;
        job->staging =
            readback_pool_acquire(&job->renderer->staging_pool, get_readback_size(&job->partition), error);
        return job->staging;
    }
    *image = (struct image){.layout = job->partition.layout,
                            .width = params->width,
                            .height = params->height,
                            .planes = {job->readback->mapping},
                            .strides = {output_get_stride(job->partition.layout, params->width)}};
    return true;
}

static enum load_status reserve_pass(struct render_job *job, int executor_index, size_t slice_index,
                                     struct error *error)
{
    struct pass_params pass = job_partition_get_pass(&job->partition, slice_index);
    struct shading_target target = get_shading_target(job);
    struct pass_executor *executor = get_executor(job->renderer, executor_index, error);
    if (!executor)
        return LOAD_FAILED;
    executor->context.cancel_flag = job->partition.request.cancel_flag;
    /* The uploads grow with each attempt, so that a job completes even if others keep evicting its pages. */
    struct load_options options = {.may_move_blocks = executor_index == 0,
                                   .max_upload_bytes = ++job->load_attempt_count * UPLOAD_STEP_BYTES};
    enum load_status status =
        pass_executor_load(executor, job->partition.request.scene, &pass, options, error);
    if (status != LOAD_COMPLETE)
        return status;
    job->load_attempt_count = 0;
    return pass_executor_reserve(executor, &pass, &target, error) ? LOAD_COMPLETE : LOAD_FAILED;
}

static struct slice_batch *get_open_batch(struct renderer *renderer)
{
    return &renderer->batches[(renderer->oldest_slot + renderer->pending_count) % RENDER_MAX_BATCHES];
}

static size_t get_readback_offset(const struct renderer *renderer, const struct slice_batch *batch, int index)
{
    return ((size_t)(batch - renderer->batches) * RENDER_MAX_BATCH_SLICES + index) *
           sizeof(struct pass_readback);
}

static bool is_last_slice(const struct pending_slice *slice)
{
    return slice->index + 1 == job_partition_count_slices(&slice->job->partition);
}

struct render_job *render_job_create(struct renderer *renderer, const struct render_request *request,
                                     struct error *error)
{
    struct render_job *job = g_new0(struct render_job, 1);
    job->renderer = renderer;
    job->partition = partition_request(request, renderer->profile.max_band_pixels);
    if (needs_accumulator(&job->partition) && renderer->spare_accumulator_count > 0)
        job->accumulator = renderer->spare_accumulators[--renderer->spare_accumulator_count];
    if (reserve_image(job, error))
        return job;
    render_job_destroy(job);
    return NULL;
}

int renderer_count_pending_batches(const struct renderer *renderer)
{
    return renderer->pending_count;
}

static bool has_open_batch(const struct renderer *renderer)
{
    return renderer->pending_count < RENDER_MAX_BATCHES;
}

void renderer_submit_batch(struct renderer *renderer)
{
    struct slice_batch *batch = get_open_batch(renderer);
    if (!has_open_batch(renderer) || batch->slice_count == 0)
        return;
    struct command_list *lists[RENDER_MAX_BATCH_SLICES];
    for (int i = 0; i < batch->slice_count; i++)
        lists[i] = &renderer->executors[i]->context.commands;
    command_queue_issue_lists(&renderer->device.queue, lists, batch->slice_count);
    if (renderer->device.queue.is_abandoned) {
        moment_maps_invalidate_tiles(&renderer->executors[0]->shadows.moment_maps);
        renderer->executor_gbuffer_ids[0] = 0;
        batch->slices[0].job = NULL;
    }

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT | GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    glCopyNamedBufferSubData(renderer->device.results.name, renderer->pass_readbacks.name, 0,
                             (GLintptr)get_readback_offset(renderer, batch, 0),
                             (GLsizeiptr)(batch->slice_count * sizeof(struct pass_readback)));
    for (int i = 0; i < batch->slice_count; i++) {
        const struct render_job *job = batch->slices[i].job;
        if (job && job->staging && is_last_slice(&batch->slices[i]))
            glCopyNamedBufferSubData(job->staging->name, job->readback->name, 0, 0,
                                     (GLsizeiptr)get_readback_size(&job->partition));
    }
    batch->fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    renderer->pending_count++;
    renderer->device.queue.slot = (int)(get_open_batch(renderer) - renderer->batches);
}

/* Returns the commands of the job's previous slice if that is in `batch`, else NULL. */
static const struct command_list *find_previous_pass(const struct render_job *job,
                                                     const struct slice_batch *batch)
{
    for (int i = batch->slice_count; i-- > 0;)
        if (batch->slices[i].job == job)
            return &job->renderer->executors[i]->context.commands;
    return NULL;
}

/* The compute rasterizer's passes cannot be abandoned, because each clears the visibility buffer for the
 * next. */
static const atomic_bool *get_cancel_flag(const struct render_job *job)
{
    const struct device_profile *profile = &job->renderer->profile;
    return profile->is_synchronous && profile->raster == RASTER_FIXED ? job->partition.request.cancel_flag
                                                                      : NULL;
}

static void record_slice(struct render_job *job, struct slice_batch *batch)
{
    struct renderer *renderer = job->renderer;
    struct pass_executor *executor = renderer->executors[batch->slice_count];
    struct pass_params pass = job_partition_get_pass(&job->partition, job->submitted_count);
    struct shading_target target = get_shading_target(job);

    uint64_t *executor_gbuffer_id = &renderer->executor_gbuffer_ids[batch->slice_count];
    if (!pass.can_reuse_gbuffer)
        job->gbuffer_id = ++renderer->last_gbuffer_id;
    pass.can_reuse_gbuffer = *executor_gbuffer_id == job->gbuffer_id;
    *executor_gbuffer_id = job->gbuffer_id;

    if (batch->slice_count == 0)
        command_queue_begin(&renderer->device.queue, &batch->timer, get_cancel_flag(job));
    pass_executor_record(executor, &pass, &target);
    executor->context.commands.dependency = find_previous_pass(job, batch);
    job->result.stats.cascades = (int)executor->shadows.uniforms->cascade_count;

    double weight = FIXED_COST_PIXELS + (double)pass.rect.width * pass.rect.height;
    batch->slices[batch->slice_count++] = (struct pending_slice){job, job->submitted_count++, weight};
    batch->total_weight += weight;
}

enum load_status render_job_add_slice(struct render_job *job, struct error *error)
{
    struct renderer *renderer = job->renderer;
    g_assert(has_open_batch(renderer) && render_job_has_more_slices(job));
    struct slice_batch *batch = get_open_batch(renderer);
    enum load_status status = reserve_pass(job, batch->slice_count, job->submitted_count, error);
    if (status != LOAD_COMPLETE) {
        renderer->executor_gbuffer_ids[batch->slice_count] = 0;
        return status;
    }
    record_slice(job, batch);
    if (batch->slice_count == renderer->profile.max_batch_slices)
        renderer_submit_batch(renderer);
    return LOAD_COMPLETE;
}

bool render_job_has_more_slices(const struct render_job *job)
{
    return job->submitted_count < job_partition_count_slices(&job->partition);
}

int renderer_count_open_slices(struct renderer *renderer)
{
    return has_open_batch(renderer) ? get_open_batch(renderer)->slice_count : 0;
}

static void release_accumulator(struct renderer *renderer, struct gl_texture *accumulator)
{
    if (accumulator->name && renderer->spare_accumulator_count < MAX_SPARE_ACCUMULATORS &&
        accumulator->shape.width * accumulator->shape.height <= MAX_SPARE_ACCUMULATOR_PIXELS)
        renderer->spare_accumulators[renderer->spare_accumulator_count++] = *accumulator;
    else
        gl_texture_free(accumulator);
}

void render_job_destroy(struct render_job *job)
{
    struct renderer *renderer = job->renderer;
    if (has_open_batch(renderer) && find_previous_pass(job, get_open_batch(renderer)))
        renderer_submit_batch(renderer);
    for (struct slice_batch *batch = renderer->batches; batch < renderer->batches + RENDER_MAX_BATCHES;
         batch++)
        for (int i = 0; i < batch->slice_count; i++)
            if (batch->slices[i].job == job)
                batch->slices[i].job = NULL;
    if (job->readback)
        readback_pool_release(&renderer->readback_pool, job->readback);
    if (job->staging)
        readback_pool_release(&renderer->staging_pool, job->staging);
    release_accumulator(renderer, &job->accumulator);
    g_free(job);
}

static void read_stats(struct render_stats *stats, const struct GpuCounters *counters,
                       const struct CascadeSet *cascade_set)
{
    stats->camera_triangles = (uint64_t)counters->phases[CULL_PHASE_OCCLUDERS].triangle_count +
                              counters->phases[CULL_PHASE_OCCLUDEES].triangle_count;
    if (!stats->cascades)
        return;
    stats->caster_triangles = counters->phases[CULL_PHASE_CASTERS].triangle_count;
    stats->splits[0] = cascade_set->near;
    for (int i = 0; i < stats->cascades; i++)
        stats->splits[i + 1] =
            i + 1 < stats->cascades ? cascade_set->split_ends[i / 4][i % 4] : cascade_set->far;
}

static const struct render_result *read_job_result(struct render_job *job, size_t readback_offset)
{
    struct pass_readback pass_readback;
    memcpy(&pass_readback, (const char *)job->renderer->pass_readbacks.mapping + readback_offset,
           sizeof pass_readback);
    read_stats(&job->result.stats, &pass_readback.counters, &pass_readback.cascade_set);
    return &job->result;
}

static bool wait_for_batch(struct slice_batch *batch, uint64_t timeout_ns)
{
    if (!batch->fence)
        return true;
    if (glClientWaitSync(batch->fence, 0, timeout_ns) == GL_TIMEOUT_EXPIRED)
        return false;
    glDeleteSync(g_steal_pointer(&batch->fence));
    gpu_timer_read_sections(&batch->timer, batch->stage_ms);
    return true;
}

bool renderer_collect_slice(struct renderer *renderer, uint64_t timeout_ns, struct render_slice *result)
{
    struct slice_batch *batch = &renderer->batches[renderer->oldest_slot];
    if (!renderer->pending_count || !wait_for_batch(batch, timeout_ns))
        return false;

    int index = batch->collected_count++;
    const struct pending_slice *slice = &batch->slices[index];
    struct render_job *job = slice->job;
    *result = (struct render_slice){0};
    for (int stage = 0; stage < RENDER_STAGE_COUNT; stage++) {
        double stage_ms = batch->stage_ms[stage] * slice->weight / batch->total_weight;
        result->gpu_ms += stage_ms;
        if (job)
            job->result.stats.pass_ms[stage] += stage_ms;
    }
    if (job) {
        result->owner = job->partition.request.owner;
        result->progress = (double)(slice->index + 1) / (double)job_partition_count_slices(&job->partition);
        if (is_last_slice(slice))
            result->result = read_job_result(job, get_readback_offset(renderer, batch, index));
    }

    if (batch->collected_count == batch->slice_count) {
        *batch = (struct slice_batch){.timer = batch->timer};
        renderer->oldest_slot = (renderer->oldest_slot + 1) % RENDER_MAX_BATCHES;
        renderer->pending_count--;
    }
    return true;
}
