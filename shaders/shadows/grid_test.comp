// Tests each receiver that marked a cell against the cell's triangles. Where they only bound its visibility,
// it is queued for grid_filter.comp.

#include "shaders/lib/pixel_threads.glsl"
#include "shaders/shadows/exact_edges.glsl"

layout(binding = 0, SHADOW_MASK_FORMAT) uniform image2D shadow_mask_image;

void main()
{
    ivec2 pixel = get_thread_pixel();
    int cell_index = -1 - int(imageLoad(shadow_mask_image, pixel).x);
    if (cell_index < 0 || any(greaterThanEqual(pixel, get_band_size())))
        return;
    vec4 bounds = compute_visibility_bounds(load_receiver(pixel), uint(cell_index));
    imageStore(shadow_mask_image, pixel, bounds.xzww);
    if (bounds.xz != bounds.yw)
        grid_queues[atomicAdd(grid.filter_queue_length, 1u)] =
            uvec2(pack_pixel(pixel), packUnorm2x16(bounds.xy));
}
