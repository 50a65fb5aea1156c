/* Partitions a request into slices: bands of rows, times the passes accumulated in each band. No GL calls. */
#pragma once

#include "server/render/core/pass_params.h"
#include "server/render/renderer.h"

struct job_partition {
    struct render_request request;
    enum pixel_layout layout;
    int band_rows, band_count;
    size_t primary_pass_count; /* per band, for request.params */
    size_t pass_count;         /* per band, including those of the comparison's view */
};

/* No band exceeds `max_band_pixels`, unless it has the minimum height. */
struct job_partition job_partition_create(const struct render_request *request, size_t max_band_pixels);
size_t job_partition_count_slices(const struct job_partition *partition);
struct pass_params job_partition_get_pass(const struct job_partition *partition, size_t slice_index);
