#include "server/session/metrics.h"

#include "server/session/state.h"

static void write_metric_header(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP shadecast_%s %s.\n# TYPE shadecast_%s %s\n", name, help, name, type);
}

static void write_scalar(GString *text, const char *name, uint64_t value, const char *help)
{
    write_metric_header(text, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
    g_string_append_printf(text, "shadecast_%s %" G_GUINT64_FORMAT "\n", name, value);
}

static void write_series(GString *text, const char *name, const char *label,
                         const struct duration_histogram *histogram)
{
    for (int i = 0; i < HISTOGRAM_BUCKET_COUNT; i++)
        g_string_append_printf(text, "shadecast_%s_bucket{%s,le=\"%g\"} %" G_GUINT64_FORMAT "\n", name, label,
                               histogram_bounds_seconds[i], histogram->buckets[i]);
    g_string_append_printf(text, "shadecast_%s_bucket{%s,le=\"+Inf\"} %" G_GUINT64_FORMAT "\n", name, label,
                           histogram->count);
    g_string_append_printf(text, "shadecast_%s_sum{%s} %.6f\n", name, label, histogram->sum_seconds);
    g_string_append_printf(text, "shadecast_%s_count{%s} %" G_GUINT64_FORMAT "\n", name, label,
                           histogram->count);
}

static void write_histogram(GString *text, const char *name, const struct duration_histogram *live,
                            const struct duration_histogram *batch, const char *help)
{
    write_metric_header(text, name, "histogram", help);
    write_series(text, name, "kind=\"live\"", live);
    write_series(text, name, "kind=\"batch\"", batch);
}

static void write_job_metrics(GString *text, const struct job_metrics *metrics)
{
    const struct job_histograms *live = &metrics->live, *batch = &metrics->batch;
    write_histogram(text, "queue_seconds", &live->queue, &batch->queue, "A job's wait for the GPU");
    write_histogram(text, "gpu_seconds", &live->gpu, &batch->gpu, "A job's GPU time");
    write_histogram(text, "encode_seconds", &live->encode, &batch->encode,
                    "An image's time with the encoders");
    write_metric_header(text, "stage_seconds_total", "counter", "GPU time in each pass");
    for (int pass = 0; pass < RENDER_STAGE_COUNT; pass++)
        g_string_append_printf(text, "shadecast_stage_seconds_total{stage=\"%s\"} %.6f\n",
                               render_stage_names[pass], metrics->pass_seconds[pass]);
}

static void write_client_metrics(GString *text, const struct service *service)
{
    uint64_t client_count = 0, stream_count = 0;
    for (GList *link = service->sessions.head; link; link = link->next) {
        const struct session *session = link->data;
        client_count += session->id != 0;
        stream_count += stream_is_running(session->stream);
    }
    write_scalar(text, "clients", client_count, "Open WebSockets");
    write_scalar(text, "streams", stream_count, "Running streams");
    write_scalar(text, "requests_in_flight", service->pending_call_count,
                 "Requests accepted and not yet answered");
}

static void write_memory_metrics(GString *text, const struct service *service)
{
    struct render_queue_status status = render_queue_get_status(service->render_queue);
    write_scalar(text, "jobs", status.job_count, "Jobs waiting, on the GPU or being encoded");
    write_scalar(text, "resident_memory_bytes", status.resident_bytes, "The process's resident memory");
    write_scalar(text, "scene_memory_bytes", status.scene_bytes, "GPU memory that scenes hold");
    write_scalar(text, "scene_table_memory_bytes", scene_registry_get_used_bytes(service->options.registry),
                 "Host memory that loaded scenes hold");
    write_scalar(text, "job_memory_bytes", status.job_bytes, "Memory that started jobs hold");
    write_scalar(text, "backlog_memory_bytes", budget_get_used(service->reply_budget),
                 "Answers unsent or being made");
    write_scalar(text, "request_memory_bytes", budget_get_used(service->request_budget),
                 "Requests being received or in flight");
}

void metrics_write_prometheus(const struct service *service, GString *text)
{
    const struct request_counters *counters = &service->counters;
    const struct frame_cache *cache = &service->frame_cache;
    write_scalar(text, "requests_total", counters->requests, "Requests and notifications received");
    write_scalar(text, "refusals_total", counters->errors, "Requests that ended in an error");
    write_scalar(text, "captures_total", counters->captures, "Captures answered");
    write_scalar(text, "frames_rendered_total", cache->frames_rendered, "Stream frames rendered");
    write_scalar(text, "frames_sent_total", cache->frames_sent, "Stream frames sent, once for each viewer");
    write_scalar(text, "frame_bytes_total", cache->bytes_sent, "JPEG bytes in the frames sent");
    write_scalar(text, "evictions_total", counters->evictions, "Stalled connections closed to free memory");
    write_metric_header(text, "loop_delay_seconds", "histogram", "The busy time of an event loop iteration");
    write_series(text, "loop_delay_seconds", "clock=\"wall\"", &service->loop_delay.wall);
    write_series(text, "loop_delay_seconds", "clock=\"cpu\"", &service->loop_delay.cpu);
    write_client_metrics(text, service);
    write_memory_metrics(text, service);
    write_job_metrics(text, render_queue_get_metrics(service->render_queue));
}
