#ifndef COUNTERS_GLSL
#define COUNTERS_GLSL
// The counters and reduction results that stages pass to each other.

#include "shaders/lib/pass.glsl"

layout(std430, binding = STORAGE_COUNTERS) buffer CounterBlock { GpuCounters counters; };

#endif
