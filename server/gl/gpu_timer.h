/* Measures the GPU time of consecutive command ranges with timestamp queries. Read it only after a fence has
 * signaled, or the read stalls. */
#pragma once

#include <epoxy/gl.h>

#define GPU_TIMER_MAX_MARKS 32

struct gpu_timer {
    GLuint queries[GPU_TIMER_MAX_MARKS];
    int section_indices[GPU_TIMER_MAX_MARKS];
    int mark_count;
};

void gpu_timer_init(struct gpu_timer *timer);
void gpu_timer_destroy(struct gpu_timer *timer);
void gpu_timer_start(struct gpu_timer *timer);
/* Attributes the time since the previous mark to `section_index`. */
void gpu_timer_mark_section(struct gpu_timer *timer, int section_index);
/* Adds each section's milliseconds to `section_ms[section_index]`, and returns their sum. */
double gpu_timer_read_sections(const struct gpu_timer *timer, double *section_ms);
