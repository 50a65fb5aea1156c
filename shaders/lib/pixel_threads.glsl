#ifndef PIXEL_THREADS_GLSL
#define PIXEL_THREADS_GLSL
// The thread layout of pass_dispatch_pixels. Threads at the right and bottom can lie outside the band.

#include "shaders/lib/pass.glsl"

layout(local_size_x = SHADING_WORKGROUP_WIDTH, local_size_y = SHADING_WORKGROUP_HEIGHT) in;

layout(location = 0) uniform uint strip_first_row;

ivec2 get_thread_pixel() { return ivec2(gl_GlobalInvocationID.xy + uvec2(0, strip_first_row)); }

#endif
