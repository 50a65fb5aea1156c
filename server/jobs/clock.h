/* The monotonic clock used for frame pacing, scheduling and timing. */
#pragma once

#include <uv.h>

/* In milliseconds. Thread-safe. */
static inline double clock_get_ms(void)
{
    return (double)uv_hrtime() / 1e6;
}
