// Builds level 0 of the camera's Hi-Z pyramid: the farthest occluder depth in each cell.

#define WRITES_HIZ
#include "shaders/lib/hiz.glsl"
#include "shaders/lib/visibility.glsl"

// One thread for each pixel column of a cell, and four cells for each workgroup.
layout(local_size_x = 64) in;

const int CELL_SIZE = 1 << HIZ_CELL_SHIFT;

shared uint cell_keys[64 / CELL_SIZE];

void main()
{
    uint cell = gl_LocalInvocationIndex / CELL_SIZE;
    bool is_first_lane = gl_LocalInvocationIndex % CELL_SIZE == 0u;
    if (is_first_lane)
        cell_keys[cell] = 0u;
    barrier();

    ivec2 top_pixel = ivec2(gl_GlobalInvocationID.x, gl_WorkGroupID.y * CELL_SIZE);
    float min_depth = 1.0;
    for (int y = 0; y < CELL_SIZE; y++)
        min_depth = min(min_depth, load_visibility_depth(min(top_pixel + ivec2(0, y), get_band_size() - 1)));
    atomicMax(cell_keys[cell], encode_hiz_key(min_depth));
    barrier();
    if (is_first_lane)
        hiz_keys[get_hiz_index(0u, 0, top_pixel / CELL_SIZE)] = cell_keys[cell];
}
