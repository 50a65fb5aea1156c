#include "server/jobs/job_metrics.h"

const double histogram_bounds_seconds[HISTOGRAM_BUCKET_COUNT] = {0.0005, 0.001, 0.002, 0.005, 0.01, 0.02,
                                                                 0.05,   0.1,   0.25,  1,     5,    30};

void histogram_record_duration(struct duration_histogram *histogram, double duration_ms)
{
    histogram->count++;
    histogram->sum_seconds += duration_ms / 1000;
    for (int i = 0; i < HISTOGRAM_BUCKET_COUNT; i++)
        histogram->buckets[i] += duration_ms / 1000 <= histogram_bounds_seconds[i];
}

void job_metrics_record_job(struct job_metrics *metrics, const struct gpu_job *job)
{
    struct job_histograms *histograms = job->entry.live ? &metrics->live : &metrics->batch;
    histogram_record_duration(&histograms->queue, job->queue_ms);
    histogram_record_duration(&histograms->gpu, job->gpu_ms);
    histogram_record_duration(&histograms->encode, job->encode_ms);
    for (int pass = 0; pass < RENDER_STAGE_COUNT; pass++)
        metrics->pass_seconds[pass] += job->result.stats.pass_ms[pass] / 1000;
}
