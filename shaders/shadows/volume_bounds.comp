// Computes the shadow-volume bounds of each caster cluster and of each node.

#include "shaders/shadows/volume.glsl"

shared VolumeBounds cluster_bounds[VOLUME_WORKGROUP_SIZE];

VolumeBounds compute_cluster_bounds(uint cluster_instance)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(cluster_instance, transform, cluster);
    mat3x4 rows = get_light_from_mesh(transform);
    vec3 center = vec4(cluster.center, 1) * rows;
    vec3 extent = vec4(cluster.extent, 0) * mat3x4(abs(rows[0]), abs(rows[1]), abs(rows[2])) +
                  u_camera.position_epsilon;
    return VolumeBounds(vec4(center.xy - extent.xy, center.xy + extent.xy), center.z + extent.z,
                        cluster_instance, 0u, 0u);
}

void main()
{
    uint thread_index = gl_LocalInvocationIndex;
    for (uint node = gl_WorkGroupID.x; node < get_node_count(); node += gl_NumWorkGroups.x) {
        uint index = node * VOLUME_WORKGROUP_SIZE + thread_index;
        VolumeBounds result = VolumeBounds(vec4(HUGE, HUGE, -HUGE, -HUGE), -HUGE, 0u, 0u, 0u);
        if (index < counters.phases[CULL_PHASE_CASTERS].cluster_count)
            result = compute_cluster_bounds(visible_clusters[index] / MAX_CASCADES);
        volume_bounds[get_node_offset(node) + 1u + thread_index] = cluster_bounds[thread_index] = result;
        barrier();
        if (thread_index == 0u) {
            for (uint i = 1u; i < VOLUME_WORKGROUP_SIZE; i++) {
                vec4 other = cluster_bounds[i].rectangle;
                result.rectangle =
                    vec4(min(result.rectangle.xy, other.xy), max(result.rectangle.zw, other.zw));
                result.max_z = max(result.max_z, cluster_bounds[i].max_z);
            }
            volume_bounds[get_node_offset(node)] = result;
        }
        barrier();
    }
}
