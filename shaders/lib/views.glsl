#ifndef VIEWS_GLSL
#define VIEWS_GLSL
// The views that a cull phase draws: the camera, or with CASTERS one for each cascade.

#include "shaders/lib/cascades.glsl"
#include "shaders/lib/scene.glsl"

// This matrix and the next are transposed: apply them as `point * matrix`.
mat4 get_raster_from_eye(uint view)
{
#if CASTERS
    Cascade cascade = cascade_set.cascades[view];
    mat4 rows = mat4(1);
    for (int i = 0; i < 3; i++)
        rows[i] = vec4(u_shadow.light_from_eye[i].xyz, -cascade.origin[i]) * cascade.scale[i];
    return rows;
#else
    return mat4(u_camera.raster_from_eye[0], u_camera.raster_from_eye[1], u_camera.raster_from_eye[2],
                u_camera.raster_from_eye[3]);
#endif
}

mat4 get_raster_from_mesh(uint view, InstanceTransform transform)
{
    return mat4(transform.eye_from_mesh[0], transform.eye_from_mesh[1], transform.eye_from_mesh[2],
                vec4(0, 0, 0, 1)) *
           get_raster_from_eye(view);
}

mat3x4 get_light_from_mesh(InstanceTransform transform)
{
    mat3x4 rows = mat3x4(transform.eye_from_mesh[0], transform.eye_from_mesh[1], transform.eye_from_mesh[2]);
    return rows * mat3(u_shadow.light_from_eye[0].xyz, u_shadow.light_from_eye[1].xyz, get_sun_direction());
}

ivec2 get_view_size()
{
#if CASTERS
    return ivec2(u_shadow.map_resolution);
#else
    return get_band_size();
#endif
}

// Whether every camera ray starts outside a mesh-space box.
bool is_eye_outside_box(vec4 eye_from_mesh[3], vec3 center, vec3 extent)
{
    center = transform_affine(eye_from_mesh, vec4(center, 1)) - u_camera.ray_origin[0].xyz;
    extent = extent * mat3(abs(eye_from_mesh[0].xyz), abs(eye_from_mesh[1].xyz), abs(eye_from_mesh[2].xyz));
    vec3 forward = u_camera.depth_plane.xyz;
    if (has_camera_flag(CAMERA_FLAG_ORTHOGRAPHIC))
        return has_camera_flag(CAMERA_FLAG_GROUND_VIEW) || dot(center, forward) > dot(extent, abs(forward));
    return get_max_component(abs(center) - extent) > 0.1; // exceeds the distance to any near-plane corner
}

// Whether back-face culling of the cluster leaves the image unchanged.
bool can_cull_backfaces(InstanceTransform transform, Cluster cluster)
{
    bool outside = CASTERS != 0 || transform.eye_outside > 0.0;
#if !CASTERS
    if ((cluster.flags & CLUSTER_CLOSED) != 0u)
        outside = outside || is_eye_outside_box(transform.eye_from_mesh, cluster.center, cluster.extent);
#endif
    return outside && (cluster.flags & CLUSTER_SOLID) != 0u && transform.handedness > 0.0;
}

#endif
