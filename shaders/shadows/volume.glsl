#ifndef VOLUME_GLSL
#define VOLUME_GLSL
// A two-level bounding hierarchy of shadow volumes. In light space a volume is its caster extruded along -z,
// so its bounds are a rectangle and a maximum z.

#include "shaders/lib/views.glsl"
#include "shaders/lib/counters.glsl"

layout(local_size_x = VOLUME_WORKGROUP_SIZE) in;

layout(std430, binding = STORAGE_VISIBLE_CLUSTERS) readonly buffer VisibleClusterBlock
{
    uint visible_clusters[];
};
// A node is VOLUME_WORKGROUP_SIZE consecutive caster clusters: the union of their bounds, then the bounds of
// each.
layout(std430, binding = STORAGE_SCRATCH_A) buffer VolumeBoundsBlock { VolumeBounds volume_bounds[]; };

uint get_node_offset(uint node) { return node * (VOLUME_WORKGROUP_SIZE + 1u); }

uint get_node_count()
{
    return (counters.phases[CULL_PHASE_CASTERS].cluster_count + VOLUME_WORKGROUP_SIZE - 1u) /
           VOLUME_WORKGROUP_SIZE;
}

#endif
