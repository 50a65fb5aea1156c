#ifndef GROUND_PEELING_GLSL
#define GROUND_PEELING_GLSL
// Depth peeling for camera.surface "ground". The first layer is the lowest surface but a roof. Each further
// layer is the highest surface that is at most u_camera.ground_step above the previous one, or whose class is
// a ground's.

#include "shaders/lib/receiver.glsl"
#include "shaders/lib/scene.glsl"

const float VEGETATION_STEP = 0.05; // metres; admits a lawn, but no shrub
const float MIN_ROOF_HEIGHT = 2.0;  // metres above the bottom of the mesh; admits a terrace

// Whether a building's triangle is high and faces up. Such a triangle is the lowest surface if the building
// has no floor, or if back-face culling removes it.
bool is_roof(InstanceTransform transform, Cluster cluster, uint triangle)
{
    uvec3 indices = cluster.first_vertex + load_triangle_indices(cluster.first_triangle + triangle);
    vec3 a = load_vertex(indices.x).position, b = load_vertex(indices.y).position,
         c = load_vertex(indices.z).position;
    vec3 normal = transform.handedness * cross(transform_affine(transform.eye_from_mesh, vec4(b - a, 0)),
                                               transform_affine(transform.eye_from_mesh, vec4(c - a, 0)));
    uint header = transform.page - PAGE_HEADER_ROWS;
    vec3 up = transform.eye_from_mesh[1].xyz, center = fetch_floats(header).xyz,
         extent = fetch_floats(header + 1u).xyz;
    float top = max(dot(up, a - center), max(dot(up, b - center), dot(up, c - center)));
    return normal.y > 0.0 && top + dot(abs(up), extent) > MIN_ROOF_HEIGHT;
}

// `depth` is the fragment's raster depth. The bound G-buffer is the previous layer's.
bool fails_ground_test(uint triangle_id, ivec2 pixel, float depth)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(triangle_id / CLUSTER_MAX_TRIANGLES, transform, cluster);
    uint triangle = triangle_id % CLUSTER_MAX_TRIANGLES;
    uint object_class = load_object_class(transform, cluster, triangle);
    if (u_camera.ground_step == 0.0)
        return has_camera_flag(CAMERA_FLAG_GROUND_VIEW) && object_class == GPU_OBJECT_BUILDING &&
               is_roof(transform, cluster, triangle);
    float step_height = load_receiver(pixel).depth - (1.0 - depth) * u_camera.frustum_far;
    return (GPU_GROUND_CLASSES >> object_class & 1u) == 0u &&
           step_height > (object_class == GPU_OBJECT_VEGETATION ? VEGETATION_STEP : u_camera.ground_step);
}

#endif
