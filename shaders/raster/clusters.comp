// The compute rasterizer's first kernel. A workgroup transforms one cluster's vertices, rasterizes its small
// triangles immediately, and bins the others into tiles for tiles.comp.

#include "shaders/raster/scanline.glsl"
#include "shaders/raster/queue.glsl"
#include "shaders/raster/setup.glsl"

// The faster size for each variant, measured on an H200.
#define WORKGROUP_SIZE (HAS_ALPHA_TEST != 0 && CASTERS == 0 ? 32u : 64u)
// The maximum number of runs in a bounding box that one thread rasterizes inline, stalling its workgroup.
#define MAX_INLINE_OPAQUE_RUNS 10
#define MAX_INLINE_ALPHA_RUNS 16
#define MAX_SERIAL_TILES 16u // larger allocations are written by the whole workgroup

layout(local_size_x = WORKGROUP_SIZE) in;

layout(std430, binding = STORAGE_VISIBLE_CLUSTERS) readonly buffer VisibleClusterBlock
{
    uint visible_clusters[];
};

// A triangle's queue entries, relative to the workgroup's offsets.
struct QueueAllocation {
    uint list, slot, first_tile, tile_count;
};

#define LARGE_ALLOCATION_COUNTER 3u // local only; follows the queue's counters

shared vec4 raster_vertices[CLUSTER_MAX_VERTICES];
shared uint local_counts[4], global_offsets[4];
shared QueueAllocation large_allocations[WORKGROUP_SIZE];

// Writes every `stride`th tile entry, starting at `lane`. Returns the triangle's slot, or NO_INDEX on
// overflow.
uint write_tile_entries(QueueAllocation allocation, uint lane, uint stride)
{
    uint slot = global_offsets[TRIANGLE_COUNTER] + allocation.slot,
         first = global_offsets[allocation.list] + allocation.first_tile;
    uint end = min(first + allocation.tile_count, MAX_QUEUED_TILES);
    slot = slot < MAX_QUEUED_TRIANGLES && end == first + allocation.tile_count ? slot : NO_INDEX;
    for (uint i = first + lane; i < end; i += stride)
        queued_tiles[allocation.list * MAX_QUEUED_TILES + i] = uvec2(slot, i - first);
    return slot;
}

// Returns whether the triangle was queued. Has barriers, so all threads must call it.
bool enqueue_triangle(Triangle triangle, AlphaTest alpha_test, bool should_enqueue)
{
    uint thread_index = gl_LocalInvocationIndex;
    ivec2 tile_grid = (get_box_max(triangle) >> get_tile_shift(select_tile_list(triangle))) + 1;
    QueueAllocation allocation =
        QueueAllocation(select_tile_list(triangle), 0u, 0u, uint(tile_grid.x * tile_grid.y));

    // Allocate within the workgroup.
    if (should_enqueue) {
        allocation.slot = atomicAdd(local_counts[TRIANGLE_COUNTER], 1u);
        allocation.first_tile = atomicAdd(local_counts[allocation.list], allocation.tile_count);
        if (allocation.tile_count > MAX_SERIAL_TILES)
            large_allocations[atomicAdd(local_counts[LARGE_ALLOCATION_COUNTER], 1u)] = allocation;
    }
    barrier();

    // Allocate in the queue with one global atomic for each counter, and reset the local counts.
    if (thread_index <= LARGE_ALLOCATION_COUNTER) {
        uint count = atomicExchange(local_counts[thread_index], 0u);
        global_offsets[thread_index] = thread_index < LARGE_ALLOCATION_COUNTER && count > 0u
                                           ? atomicAdd(QUEUE_LENGTH(thread_index), count)
                                           : count;
    }
    barrier();

    // All threads write the tile entries of large allocations; each thread writes its own small one.
    for (uint i = 0u; i < global_offsets[LARGE_ALLOCATION_COUNTER]; i++)
        write_tile_entries(large_allocations[i], thread_index, WORKGROUP_SIZE);
    uint first_unwritten_tile = allocation.tile_count > MAX_SERIAL_TILES ? allocation.tile_count : 0u;
    uint slot = should_enqueue ? write_tile_entries(allocation, first_unwritten_tile, 1u) : NO_INDEX;

    // Store the triangle unless the queue overflowed.
    if (slot != NO_INDEX) {
        queued_triangles[slot].triangle = triangle;
#if HAS_ALPHA_TEST
        if (is_alpha_tested(triangle))
            queued_triangles[slot].alpha_test = alpha_test;
#endif
    }
    barrier();
    return slot != NO_INDEX;
}

void draw_cluster(uint cluster_instance, uint view)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(cluster_instance, transform, cluster);

    // Transform each vertex once, into shared memory.
    mat4 raster_from_mesh = get_raster_from_mesh(view, transform);
    for (uint i = gl_LocalInvocationIndex; i < cluster.vertex_count; i += WORKGROUP_SIZE)
        raster_vertices[i] = vec4(load_vertex(cluster.first_vertex + i).position, 1) * raster_from_mesh;
    bool cull_backfaces = can_cull_backfaces(transform, cluster);
    bool alpha_tested =
        HAS_ALPHA_TEST != 0 && (load_material(cluster.material).flags & MATERIAL_MASKED) != 0u;
    barrier();

    for (uint base = 0u; base < cluster.triangle_count; base += WORKGROUP_SIZE) {
        // Set up one triangle for each thread.
        uint triangle_index = base + gl_LocalInvocationIndex;
        uvec3 indices = load_visible_triangle_indices(transform, cluster,
                                                      min(triangle_index, cluster.triangle_count - 1u));
        Triangle triangle;
        bool is_visible = triangle_index < cluster.triangle_count && indices.x != indices.y &&
                          set_up_triangle(raster_vertices[indices.x], raster_vertices[indices.y],
                                          raster_vertices[indices.z], cull_backfaces, triangle);
        triangle.extent |= view << 28 | uint(alpha_tested) << 31;
        triangle.id = cluster_instance * CLUSTER_MAX_TRIANGLES + triangle_index;

        // Classify it by size. Only large triangles repay the cost of a Hi-Z test.
        ivec2 box_max = get_box_max(triangle);
        bool is_small =
            alpha_tested ? (box_max.x / ALPHA_MASK_RUN_LENGTH + 1) * (box_max.y + 1) <= MAX_INLINE_ALPHA_RUNS
                         : (box_max.x / OPAQUE_RUN_LENGTH + 1) * (box_max.y + 1) <= MAX_INLINE_OPAQUE_RUNS;
        is_visible = is_visible && (is_small || is_rect_visible(triangle, ivec2(0), box_max));
        AlphaTest alpha_test;
        if (is_visible && alpha_tested)
            alpha_test = make_alpha_test(triangle, cluster, triangle_index);

        // Queue large triangles. On overflow they are drawn inline, which is slower but gives the same
        // pixels.
        bool draw_inline = !enqueue_triangle(triangle, alpha_test, is_visible && !is_small) && is_visible;
        if (draw_inline && select_tile_list(triangle) == TILE_LIST_WIDE)
            for (int x = 0; x <= box_max.x; x++)
                rasterize_column(triangle, x, ivec2(0, box_max.y));
        else if (draw_inline)
            rasterize_rows(triangle, alpha_test, ivec2(0), box_max, 0, 1);
    }
}

void main()
{
    if (gl_LocalInvocationIndex <= LARGE_ALLOCATION_COUNTER)
        local_counts[gl_LocalInvocationIndex] = 0u;
    uint cluster_count = counters.phases[cull_phase].cluster_count;
    for (uint i = gl_WorkGroupID.x; i < cluster_count; i += gl_NumWorkGroups.x) {
        uint entry = visible_clusters[i];
        draw_cluster(entry / MAX_CASCADES, entry % MAX_CASCADES);
    }
}
