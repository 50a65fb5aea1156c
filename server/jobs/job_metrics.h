/* Timing histograms of the jobs that succeeded. Event loop only. */
#pragma once

#include "server/jobs/job.h"

#define HISTOGRAM_BUCKET_COUNT 12

/* The inclusive upper bound of each bucket. */
extern const double histogram_bounds_seconds[HISTOGRAM_BUCKET_COUNT];

struct duration_histogram {
    uint64_t buckets[HISTOGRAM_BUCKET_COUNT]; /* cumulative, as in Prometheus */
    uint64_t count;
    double sum_seconds;
};

void histogram_record_duration(struct duration_histogram *histogram, double duration_ms);

struct job_histograms {
    struct duration_histogram queue, gpu, encode;
};

struct job_metrics {
    struct job_histograms live, batch;
    double pass_seconds[RENDER_STAGE_COUNT];
};

void job_metrics_record_job(struct job_metrics *metrics, const struct gpu_job *job);
