// LOD selection, frustum culling and Hi-Z occlusion culling: first of the cluster groups in the selected
// pages, then of the clusters in the groups that pass. LOD depends only on distance from the eye, so casters
// and receivers use the same triangles.

#include "shaders/lib/hiz.glsl"
#include "shaders/lib/scene.glsl"
#include "shaders/lib/counters.glsl"
#include "shaders/lib/views.glsl"

layout(local_size_x = 4 * CULL_GROUPS_PER_WORKGROUP) in;

layout(location = 0) uniform uint cull_phase;

// An unordered list of cluster_instance * MAX_CASCADES + view. The hardware rasterizer resolves depth ties by
// draw order, so with ORDERED there is instead one word for each group instance: bits 0 to 15 mark its
// visible clusters, and bits 16 to 31 those that use back-face culling.
layout(std430, binding = STORAGE_VISIBLE_CLUSTERS) writeonly buffer VisibleClusterBlock
{
    uint visible_clusters[];
};

// Clusters with more pixels than this for each triangle are drawn in the occluder phase.
#define OCCLUDER_MIN_PIXELS 500.0

shared uint visible_groups[CULL_GROUPS_PER_WORKGROUP], visible_group_count,
    cluster_masks[CULL_GROUPS_PER_WORKGROUP];
shared uint workgroup_cluster_count, workgroup_triangle_count, workgroup_offset;

// Returns the maximum LOD error in mesh units, at the sphere's nearest (`side` -1) or farthest (1) point.
float get_lod_threshold(InstanceTransform transform, vec4 sphere, float side)
{
    float eye_distance =
        length(transform_affine(transform.eye_from_mesh, vec4(sphere.xyz, 1))) / transform.scale;
    return min(u_geometry.lod_base / transform.scale +
                   u_geometry.lod_slope * max(eye_distance + side * sphere.w, 0.0),
               transform.lod_limit);
}

// Frustum and Hi-Z test of a mesh-space box. `rows` is from get_raster_from_mesh.
bool is_box_visible(uint view, mat4 rows, vec3 center, vec3 extent)
{
    vec2 size = vec2(get_view_size());
    vec4 raster_center = vec4(center, 1) * rows;
    vec4 raster_extent = vec4(extent, 0) * mat4(abs(rows[0]), abs(rows[1]), abs(rows[2]), abs(rows[3]));
#if CASTERS
    vec2 rect_min = raster_center.xy - raster_extent.xy, rect_max = raster_center.xy + raster_extent.xy;
    float max_depth = raster_center.z + raster_extent.z;
    bool is_visible = all(lessThan(rect_min, size)) && all(greaterThan(rect_max, vec2(0))) && max_depth > 0.0;
    vec2 margin = get_filter_margin(cascade_set.cascades[view]);
    bool use_hiz = !has_shadow_flag(SHADOW_FLAG_FULL_MAPS);
#else
    // Test the frustum planes w - z, x, y, width * w - x and height * w - y.
    vec4 near = rows[3] - rows[2], right = size.x * rows[3] - rows[0], bottom = size.y * rows[3] - rows[1];
    vec3 max_plane_distances = vec4(center, 1) * mat3x4(near, right, bottom) +
                               extent * mat3(abs(near.xyz), abs(right.xyz), abs(bottom.xyz));
    bool is_visible = get_min_component(max_plane_distances) >= 0.0 &&
                      all(greaterThanEqual(raster_center.xy + raster_extent.xy, vec2(0)));

    // Bound the projection relative to the box's centre, which gives a tighter rectangle.
    float min_w = raster_center.w - raster_extent.w;
    vec2 pixel_center = raster_center.xy / raster_center.w;
    vec2 clip_extent = extent * mat2x3(abs(rows[0].xyz - pixel_center.x * rows[3].xyz),
                                       abs(rows[1].xyz - pixel_center.y * rows[3].xyz));
    vec2 rect_min = pixel_center - clip_extent / min_w, rect_max = pixel_center + clip_extent / min_w,
         margin = vec2(1);
    float max_depth = (raster_center.z + raster_extent.z) / min_w * 1.0001;
    bool use_hiz = cull_phase == CULL_PHASE_OCCLUDEES && min_w > 0.0;
#endif
    if (is_visible && use_hiz)
        is_visible = passes_hiz_test(view, ivec2(clamp(rect_min - margin, vec2(0), size - 1.0)),
                                     ivec2(clamp(rect_max + margin, vec2(0), size - 1.0)), max_depth);
    return is_visible;
}

bool is_in_cull_phase(InstanceTransform transform, Cluster cluster)
{
#if CASTERS
    return HAS_ALPHA_TEST == 0 || (load_material(cluster.material).flags & MATERIAL_GLASS) == 0u;
#else
    float eye_distance = length(transform_affine(transform.eye_from_mesh, vec4(cluster.center, 1)));
    float pixel_radius = length(cluster.extent) * transform.scale /
                         (u_camera.pixel_base + u_camera.pixel_slope * eye_distance);
    return (pixel_radius * pixel_radius > OCCLUDER_MIN_PIXELS * float(cluster.triangle_count)) ==
           (cull_phase == CULL_PHASE_OCCLUDERS);
#endif
}

bool is_group_visible(uint group_instance_index, uint view)
{
    InstanceTransform transform = load_instance_transform(group_instance_index);
    ClusterGroup group = load_cluster_group(transform.scale > 0.0 ? transform.group : 0u);
#if CASTERS
    if (cascade_set.cascades[view].max_filter_radius < 0.0)
        return false;
#endif
    // The 0.1 % margins keep rounding error from rejecting a group that has a passing cluster.
    return transform.scale > 0.0 &&
           group.min_error <= 1.001 * get_lod_threshold(transform, group.sphere, 1.0) &&
           group.max_parent_error > 0.999 * get_lod_threshold(transform, group.sphere, -1.0) &&
           is_box_visible(view, get_raster_from_mesh(view, transform), group.center, group.extent);
}

void cull_cluster(uint local_group, uint cluster_index, uint view)
{
    InstanceTransform transform =
        load_instance_transform(gl_WorkGroupID.x * CULL_GROUPS_PER_WORKGROUP + local_group);
    Cluster cluster = load_cluster(transform, min(cluster_index, transform.cluster_count - 1u));
    if (cluster_index < transform.cluster_count &&
        cluster.error <= get_lod_threshold(transform, cluster.lod_sphere, -1.0) &&
        cluster.parent_error > get_lod_threshold(transform, cluster.parent_sphere, -1.0) &&
        is_in_cull_phase(transform, cluster) &&
        is_box_visible(view, get_raster_from_mesh(view, transform), cluster.center, cluster.extent)) {
        atomicOr(cluster_masks[local_group], (can_cull_backfaces(transform, cluster) ? 0x10001u : 1u)
                                                 << cluster_index);
        atomicAdd(workgroup_triangle_count, cluster.triangle_count);
    }
}

void main()
{
    uint thread_index = gl_LocalInvocationIndex, view = gl_WorkGroupID.y;
    uint group_instance_index = gl_WorkGroupID.x * CULL_GROUPS_PER_WORKGROUP + thread_index;
    bool has_group =
        thread_index < CULL_GROUPS_PER_WORKGROUP && group_instance_index < u_geometry.group_instance_count;
    if (thread_index == 0u)
        visible_group_count = workgroup_cluster_count = workgroup_triangle_count = 0u;
    barrier();

    // Cull the groups, one for each thread.
    if (has_group) {
        cluster_masks[thread_index] = 0u;
        if (is_group_visible(group_instance_index, view))
            visible_groups[atomicAdd(visible_group_count, 1u)] = thread_index;
    }
    barrier();

    // Cull the clusters of the visible groups.
    for (uint i = thread_index; i < visible_group_count * GROUP_MAX_CLUSTERS; i += gl_WorkGroupSize.x)
        cull_cluster(visible_groups[i / GROUP_MAX_CLUSTERS], i % GROUP_MAX_CLUSTERS, view);
    barrier();

    // Allocate output with one global atomic for each workgroup.
    uint cluster_mask = has_group ? cluster_masks[thread_index] : 0u;
    uint output_index =
        cluster_mask != 0u ? atomicAdd(workgroup_cluster_count, uint(bitCount(cluster_mask & 0xffffu))) : 0u;
    barrier();
    if (thread_index == 0u && workgroup_cluster_count > 0u) {
        workgroup_offset = atomicAdd(counters.phases[cull_phase].cluster_count, workgroup_cluster_count);
        atomicAdd(counters.phases[cull_phase].triangle_count, workgroup_triangle_count);
    }
#if ORDERED
    if (has_group)
        visible_clusters[view * u_geometry.group_instance_count + group_instance_index] = cluster_mask;
#else
    barrier();
    output_index += workgroup_offset;
    for (cluster_mask &= 0xffffu; cluster_mask != 0u; cluster_mask &= cluster_mask - 1u)
        visible_clusters[output_index++] =
            (group_instance_index * GROUP_MAX_CLUSTERS + uint(findLSB(cluster_mask))) * MAX_CASCADES + view;
#endif
}
