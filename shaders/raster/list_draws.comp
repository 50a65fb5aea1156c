// Builds the hardware rasterizer's indirect draws. One workgroup for each view compacts a range of group
// instances into two lists: double-sided and back-face culled. Both preserve the scene's order, which
// resolves depth ties.

#include "shaders/lib/scene.glsl"
#include "shaders/lib/views.glsl"

#define WORKGROUP_SIZE 256u

layout(local_size_x = WORKGROUP_SIZE) in;

layout(location = 0) uniform uint first_group;
layout(location = 1) uniform uint group_count;

layout(std430, binding = STORAGE_VISIBLE_CLUSTERS) readonly buffer VisibleClusterBlock
{
    uint visible_clusters[];
};
layout(std430, binding = STORAGE_SCRATCH_A) writeonly buffer CommandBlock
{
    uvec2 list_lengths[MAX_CASCADES];
    DrawCommand commands[];
};
layout(std430, binding = STORAGE_SCRATCH_B) writeonly buffer DrawBlock { ClusterDraw draws[]; };

shared uvec2 thread_offsets[WORKGROUP_SIZE];

uint view = gl_WorkGroupID.x;

uint load_cluster_mask(uint group)
{
    return visible_clusters[view * u_geometry.group_instance_count + first_group + group];
}

void add_draw(uint cluster_instance, uint command_index, uint draw_index)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(cluster_instance, transform, cluster);
    mat4 rows = get_raster_from_mesh(view, transform);
    vec2 scale = 2.0 / vec2(get_view_size());
    commands[command_index] =
        DrawCommand(3u * cluster.triangle_count, 1u, load_index_offset(transform, cluster_instance),
                    cluster.first_vertex, draw_index);
    draws[draw_index] =
        ClusterDraw(vec4[](rows[0] * scale.x - rows[3], rows[1] * scale.y - rows[3], rows[2], rows[3]),
                    cluster_instance, cluster.material, cluster.first_attribute, cluster.first_vertex);
}

void main()
{
    // Count the draws of each list in this thread's range of groups.
    uint thread_index = gl_LocalInvocationIndex,
         groups_per_thread = (group_count + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
    uint first = min(thread_index * groups_per_thread, group_count),
         end = min(first + groups_per_thread, group_count);
    uvec2 count = uvec2(0);
    for (uint group = first; group < end; group++) {
        uint cluster_mask = load_cluster_mask(group);
        count +=
            uvec2(bitCount(cluster_mask) - 2 * bitCount(cluster_mask >> 16), bitCount(cluster_mask >> 16));
    }
    thread_offsets[thread_index] = count;
    barrier();

    // Exclusive prefix sum over the threads.
    if (thread_index == 0u) {
        uvec2 total = uvec2(0);
        for (uint i = 0u; i < WORKGROUP_SIZE; i++) {
            uvec2 thread_count = thread_offsets[i];
            thread_offsets[i] = total;
            total += thread_count;
        }
        list_lengths[view] = total;
    }
    barrier();

    // Write the draws in order.
    uvec2 next_offsets = thread_offsets[thread_index];
    uint list_capacity = group_count * GROUP_MAX_CLUSTERS;
    for (uint group = first; group < end; group++) {
        uint cluster_mask = load_cluster_mask(group);
        for (uint remaining = cluster_mask & 0xffffu; remaining != 0u; remaining &= remaining - 1u) {
            uint i = uint(findLSB(remaining)), list = (cluster_mask >> (16u + i)) & 1u;
            uint command_index =
                (2u * view + list) * list_capacity + (list == 0u ? next_offsets.x : next_offsets.y);
            add_draw((first_group + group) * GROUP_MAX_CLUSTERS + i, command_index,
                     view * list_capacity + next_offsets.x + next_offsets.y);
            next_offsets += uvec2(1u - list, list);
        }
    }
}
