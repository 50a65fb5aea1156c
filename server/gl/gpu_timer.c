#include "server/gl/gpu_timer.h"

#include <glib.h>

void gpu_timer_init(struct gpu_timer *timer)
{
    glCreateQueries(GL_TIMESTAMP, GPU_TIMER_MAX_MARKS, timer->queries);
}

void gpu_timer_destroy(struct gpu_timer *timer)
{
    glDeleteQueries(GPU_TIMER_MAX_MARKS, timer->queries);
}

void gpu_timer_start(struct gpu_timer *timer)
{
    timer->mark_count = 0;
    gpu_timer_mark_section(timer, 0); /* the first mark ends no section, so its index is never read */
}

void gpu_timer_mark_section(struct gpu_timer *timer, int section_index)
{
    timer->mark_count =
        MIN(timer->mark_count, GPU_TIMER_MAX_MARKS - 1); /* if full, extend the last section */
    timer->section_indices[timer->mark_count] = section_index;
    glQueryCounter(timer->queries[timer->mark_count++], GL_TIMESTAMP);
}

double gpu_timer_read_sections(const struct gpu_timer *timer, double *section_ms)
{
    double total_ms = 0;
    GLuint64 previous_ns = 0;
    for (int i = 0; i < timer->mark_count; i++) {
        GLuint64 timestamp_ns;
        glGetQueryObjectui64v(timer->queries[i], GL_QUERY_RESULT, &timestamp_ns);
        if (i > 0 && timestamp_ns > previous_ns) {
            double elapsed_ms = (double)(timestamp_ns - previous_ns) / 1e6;
            section_ms[timer->section_indices[i]] += elapsed_ms;
            total_ms += elapsed_ms;
        }
        previous_ns = MAX(timestamp_ns, previous_ns);
    }
    return total_ms;
}
