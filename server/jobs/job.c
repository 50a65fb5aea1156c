#include "server/jobs/job.h"

#include <math.h>

#include "common/view/input_hashes.h"
#include "server/jobs/clock.h"

struct gpu_job *job_create(const struct view *view, const struct scene *scene, enum image_format format,
                           struct error *error)
{
    struct gpu_job *job = g_new0(struct gpu_job, 1);
    if (!view_resolve(&job->resolved, view, scene->metadata, error)) {
        g_free(job);
        return NULL;
    }
    job->scene = scene;
    job->encoding = (struct encode_request){
        .format = format,
        .quality = view->image.quality,
        .scale = job->resolved.scale,
        .legend = view->image.legend,
    };
    return job;
}

void job_request_arrays(struct gpu_job *job, unsigned arrays)
{
    job->arrays = arrays;
    job->resolved.params.output = job->resolved.comparison.other.output = render_get_array_output(arrays);
}

static json_t *serialize_view(void *owner)
{
    struct gpu_job *job = owner;
    job->view_json = view_to_json(job->described_view);
    return job->view_json;
}

void job_request_description(struct gpu_job *job, const struct view *view, const char *renderer_name)
{
    job->described_view = g_new(struct view, 1);
    view_copy(job->described_view, view);
    job->renderer_name = renderer_name;
    job->encoding.get_view = serialize_view;
}

void job_write_description(struct gpu_job *job)
{
    if (!job->described_view)
        return;
    job->total_ms = clock_get_ms() - job->submitted_at;
    json_t *resolved =
        resolved_view_to_json(&job->resolved, job->described_view, job->scene->metadata, job->renderer_name);
    json_auto_t *fields =
        json_pack("{so so so}", "view", g_steal_pointer(&job->view_json), "resolved", resolved,
                  "input_hashes", input_hashes_create(job->described_view, job->scene->metadata));
    job_append_stats(job, fields);
    job->description = json_dumps(fields, JSON_COMPACT);
    g_assert(job->description);
}

void job_destroy(struct gpu_job *job)
{
    if (job->described_view)
        view_clear(job->described_view);
    g_free(job->described_view);
    free(job->description);
    resolved_view_clear(&job->resolved);
    json_decref(job->view_json);
    shared_buffer_unref(job->payload);
    g_free(job);
}

static double count_passes(const struct render_params *params)
{
    return params->samples * fmax((double)params->step_count, 1);
}

double job_count_passes(const struct gpu_job *job)
{
    const struct comparison *comparison = &job->resolved.comparison;
    return fmax(count_passes(&job->resolved.params),
                comparison->mode == COMPARE_NONE ? 0 : count_passes(&comparison->other));
}

/* Rounds to microseconds to keep the JSON short. */
static json_t *serialize_duration(double ms)
{
    return number_to_json(round(ms * 1000) / 1000);
}

static json_t *serialize_stats(const struct gpu_job *job)
{
    const struct render_stats *stats = &job->result.stats;
    json_t *passes = json_object();
    for (int pass = 0; pass < RENDER_STAGE_COUNT; pass++)
        json_object_set_new(passes, render_stage_names[pass], serialize_duration(stats->pass_ms[pass]));
    json_t *splits = json_array();
    for (int i = 0; stats->cascades > 0 && i <= stats->cascades; i++)
        json_array_append_new(splits, number_to_json(stats->splits[i]));
    json_t *object = json_pack("{so so sI sI}", "passes", passes, "splits", splits, "camera_triangles",
                               (json_int_t)stats->camera_triangles, "caster_triangles",
                               (json_int_t)stats->caster_triangles);
    json_object_set_new(object, "queue_ms", serialize_duration(job->queue_ms));
    json_object_set_new(object, "gpu_ms", serialize_duration(job->gpu_ms));
    json_object_set_new(object, "encode_ms", serialize_duration(job->encode_ms));
    json_object_set_new(object, "total_ms", serialize_duration(job->total_ms));
    return object;
}

void job_append_stats(const struct gpu_job *job, json_t *fields)
{
    json_object_set_new(fields, "stats", serialize_stats(job));
    if (output_is_scalar(job->resolved.params.output))
        json_object_set_new(fields, "legend", color_scale_to_json(&job->resolved.scale));
}
