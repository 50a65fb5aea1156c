/* A progress bar on standard error, drawn only if that is a terminal. Zero-initialize the struct. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress_bar {
    int64_t started_us, drawn_us;
    bool visible;
};

/* Redraws, at most five times a second. `rendered_count` is the part of `completed_count` that was not
 * skipped, and determines the rate. `total_count` is 0 if unknown. */
void progress_bar_show(struct progress_bar *bar, size_t completed_count, size_t rendered_count,
                       size_t total_count);
/* Erases the bar. Call it before printing other output. */
void progress_bar_hide(struct progress_bar *bar);
