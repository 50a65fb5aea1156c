// Resolves the visibility buffer into the G-buffer. Depth is recomputed by intersecting the pixel's ray with
// the triangle's plane, so it does not depend on the rasterizer.

#include "shaders/geometry/added_ground.glsl"
#include "shaders/lib/material.glsl"
#include "shaders/lib/receiver.glsl"
#include "shaders/lib/visibility.glsl"

layout(local_size_x = 16, local_size_y = 8) in;

layout(binding = 0, rg32ui) writeonly uniform uimage2D gbuffer_geometry_image;
layout(binding = 1, rg32ui) writeonly uniform uimage2D gbuffer_material_image;
layout(binding = 2, r32ui) writeonly uniform uimage2D gbuffer_object_image;
layout(binding = 3, r32f) writeonly uniform image2D block_depth_image;
layout(binding = TEXTURE_OUTDOOR_LEVELS) uniform sampler2D outdoor_levels;

const vec3 GROUND_COLOR = vec3(0.46, 0.47, 0.44);
const vec3 SELECTION_COLOR = vec3(1.0, 0.3, 0.01);
const float SELECTION_OPACITY = 0.85;
// With CAMERA_FLAG_GROUND_VIEW, surfaces at most this many metres above the ground plane count as ground.
const float GROUND_TOLERANCE = 1.0;

struct Surface {
    float depth;
    vec3 normal, shading_normal, color;
    uint level, object;
    bool is_glass;
};

struct TrianglePlane {
    vec3 origin, edge1, edge2, normal;
};

// Returns the view depth at which the pixel's ray intersects the plane, and the barycentric coordinates
// there.
float intersect_plane(TrianglePlane plane, vec2 pixel, out vec3 barycentrics)
{
    vec3 offset = get_ray_origin(pixel) - plane.origin, direction = get_ray_direction(pixel);
    float denominator = dot(direction, plane.normal);
    float inverse_denominator = 1.0 / (abs(denominator) > 1e-30 ? denominator : 1e-30);
    vec3 moment = cross(offset, direction);
    barycentrics.yz = vec2(-dot(plane.edge2, moment), dot(plane.edge1, moment)) * inverse_denominator;
    barycentrics.x = 1.0 - barycentrics.y - barycentrics.z;
    return -dot(offset, plane.normal) * inverse_denominator;
}

// Returns the finest mip level that the page cache guarantees at a point of the cluster. Only triangles that
// are tiny for their cluster would choose a finer one, unless the textures of the pass exceed their budget.
float get_min_texture_level(InstanceTransform transform, uint cluster_instance, vec3 position)
{
    float pixel_size =
        u_geometry.min_footprint * (u_camera.pixel_base + u_camera.pixel_slope * length(position));
    float level =
        log2(max(pixel_size / transform.scale, 1e-30)) + load_log2_texel_density(transform, cluster_instance);
    return max(level, 0.0) + u_geometry.texture_level_bias;
}

vec3 interpolate_color(Cluster cluster, uint triangle, Material material, TrianglePlane plane, vec2 pixel,
                       vec3 barycentrics, float min_texture_level)
{
    TriangleAttributes attributes = load_triangle_attributes(cluster, triangle);
    vec3 color = vec3(1);
    if (get_min_component((attributes.color * vec3(1)).rgb) < 3.0) // most textured vertices are white
        color = mat3(decode_srgb(attributes.color[0].rgb), decode_srgb(attributes.color[1].rgb),
                     decode_srgb(attributes.color[2].rgb)) *
                barycentrics;
#if HAS_TEXTURES
    if (material.first_texel != NO_INDEX) {
        vec3 barycentrics_right, barycentrics_below;
        intersect_plane(plane, pixel + vec2(1, 0), barycentrics_right);
        intersect_plane(plane, pixel + vec2(0, 1), barycentrics_below);
        vec2 size = vec2(material.width, material.height);
        vec2 texel_derivatives = vec2(length(attributes.uv * (barycentrics_right - barycentrics) * size),
                                      length(attributes.uv * (barycentrics_below - barycentrics) * size));
        // The geometric mean of the two derivatives keeps textures sharp at grazing angles.
        float level = 0.5 * log2(max(texel_derivatives.x * texel_derivatives.y, 1e-12));
        color *= sample_trilinear(material, attributes.uv * barycentrics, max(level, min_texture_level));
    }
#endif
    return color;
}

Surface resolve_triangle(uint id, vec2 pixel)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(id / CLUSTER_MAX_TRIANGLES, transform, cluster);
    uint triangle = id % CLUSTER_MAX_TRIANGLES;
    uvec3 indices = cluster.first_vertex + load_triangle_indices(cluster.first_triangle + triangle);
    Vertex a = load_vertex(indices.x), b = load_vertex(indices.y), c = load_vertex(indices.z);

    TrianglePlane plane;
    plane.origin = transform_affine(transform.eye_from_mesh, vec4(a.position, 1));
    plane.edge1 = transform_affine(transform.eye_from_mesh, vec4(b.position - a.position, 0));
    plane.edge2 = transform_affine(transform.eye_from_mesh, vec4(c.position - a.position, 0));
    plane.normal = cross(plane.edge1, plane.edge2);

    // At grazing angles the intersection can be far outside the triangle, so clamp it.
    Surface surface;
    vec3 barycentrics;
    vec3 vertex_depths =
        dot(u_camera.depth_plane, vec4(plane.origin, 1)) +
        vec3(0, dot(u_camera.depth_plane.xyz, plane.edge1), dot(u_camera.depth_plane.xyz, plane.edge2));
    surface.depth = clamp(intersect_plane(plane, pixel, barycentrics),
                          max(get_min_component(vertex_depths), 0.0), get_max_component(vertex_depths));
    barycentrics = clamp(barycentrics, 1e-9, 1.0);
    barycentrics /= barycentrics.x + barycentrics.y + barycentrics.z;

    float normal_scale = get_max_component(abs(plane.normal));
    vec3 unit_normal = normal_scale > 0.0 ? normalize(plane.normal / normal_scale) : vec3(0, 1, 0);
    surface.normal = surface.shading_normal =
        dot(unit_normal, get_ray_direction(pixel)) > 0.0 ? -unit_normal : unit_normal;
    if ((cluster.flags & CLUSTER_HAS_NORMALS) != 0u) {
        vec3 vertex_normal =
            mat3(unpack_direction(a.normal), unpack_direction(b.normal), unpack_direction(c.normal)) *
            barycentrics;

        // Normals transform by the cofactor matrix.
        vec3 x = transform.eye_from_mesh[0].xyz, y = transform.eye_from_mesh[1].xyz,
             z = transform.eye_from_mesh[2].xyz;
        vertex_normal =
            vertex_normal * mat3(cross(y, z), cross(z, x), cross(x, y)) / (transform.scale * transform.scale);
        if (dot(vertex_normal, vertex_normal) > 1e-20)
            surface.shading_normal =
                normalize(dot(vertex_normal, surface.normal) < 0.0 ? -vertex_normal : vertex_normal);
    }

    Material material = load_material(cluster.material);
    surface.color = material.color.rgb;
#if HAS_ATTRIBUTES
    if (cluster.first_attribute != NO_INDEX) {
        vec3 position = plane.origin + barycentrics.y * plane.edge1 + barycentrics.z * plane.edge2;
        surface.color *=
            interpolate_color(cluster, triangle, material, plane, pixel, barycentrics,
                              get_min_texture_level(transform, id / CLUSTER_MAX_TRIANGLES, position));
    }
#endif
    surface.is_glass = (material.flags & MATERIAL_GLASS) != 0u;
    surface.level = cluster.level;
    surface.object = 0u;
    if ((u_geometry.flags & GEOMETRY_FLAG_STORE_OBJECTS) != 0u || u_geometry.selected_bits != NO_INDEX)
        surface.object = load_object_index(transform, cluster, triangle);
    if (u_geometry.selected_bits != NO_INDEX && load_object_bit(u_geometry.selected_bits + surface.object)) {
        surface.color = mix(surface.color, SELECTION_COLOR, SELECTION_OPACITY);
        surface.is_glass = false;
    }
    return surface;
}

bool is_ground_plane_visible(Surface surface, vec2 pixel, out float depth)
{
    float origin_height = get_ray_origin(pixel).y - u_camera.ground_height,
          descent = -get_ray_direction(pixel).y;
    depth = origin_height / descent;
    float clearance = origin_height - surface.depth * descent; // height of the surface above the ground plane
    bool replaces_surface = has_camera_flag(CAMERA_FLAG_GROUND_VIEW)
                                ? clearance > GROUND_TOLERANCE || surface.depth >= HUGE
                                : clearance < -u_camera.position_epsilon;
    return has_camera_flag(CAMERA_FLAG_GROUND_PLANE) && origin_height > 0.0 && descent > 1e-7 &&
           replaces_surface;
}

// The relief is only an estimate, so it hides no surface that lies beneath it and faces up.
bool is_ground_relief_visible(Surface surface, vec2 pixel, out float depth)
{
    vec3 origin = get_ray_origin(pixel), direction = get_ray_direction(pixel);
    bool is_ground_view = has_camera_flag(CAMERA_FLAG_GROUND_VIEW);
    depth = INFINITY;
    if (surface.depth < HUGE) {
        float clearance = get_ground_clearance(origin + surface.depth * direction);
        bool is_floor = surface.normal.y > RELIEF_MIN_FLOOR_NORMAL_Y && clearance < RELIEF_FLOOR_TOLERANCE;
        if (is_floor || (is_ground_view && clearance <= GROUND_TOLERANCE))
            return false;
    }
    depth = intersect_relief(origin, direction, min(is_ground_view ? HUGE : surface.depth, HUGE));
    return depth < HUGE;
}

// For the first layer of a ground view. Raises a surface that is underground to the outdoor level, from which
// the next layer climbs. Returns whether the model has terrain there (server/scene/outdoor_level_map.h).
bool raise_to_outdoor_level(inout Surface surface, vec2 pixel)
{
    if (PEELS_GROUND == 0 || u_geometry.outdoor_cell_size == 0.0 || surface.depth >= HUGE)
        return false;
    vec3 direction = get_ray_direction(pixel), point = get_ray_origin(pixel) + surface.depth * direction;
    vec2 cell = (point.xz - vec2(u_geometry.outdoor_x, u_geometry.outdoor_z)) / u_geometry.outdoor_cell_size;
    if (any(lessThan(cell, vec2(0))) || any(greaterThanEqual(cell, vec2(textureSize(outdoor_levels, 0)))))
        return false;
    float level = texelFetch(outdoor_levels, ivec2(cell), 0).x - u_camera.eye_local.y;
    surface.depth -= max(level - point.y, 0.0) / max(-direction.y, 1e-3);
    return level > -HUGE;
}

void main()
{
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, get_band_size())))
        return;
    vec2 center = vec2(pixel) + 0.5;
    uint id = load_visibility_id(pixel);
    const vec3 UP = vec3(0, 1, 0);
    Surface surface = Surface(INFINITY, UP, UP, vec3(0), 0u, 0u, false);
    if (id != NO_INDEX)
        surface = resolve_triangle(id, center);
    float ground_depth;
    if (!raise_to_outdoor_level(surface, center) &&
        (has_ground_relief() ? is_ground_relief_visible(surface, center, ground_depth)
                             : is_ground_plane_visible(surface, center, ground_depth))) {
        // The relief's slope is only an estimate, so it is lit as a horizontal surface, as by rays.
        surface = Surface(ground_depth, UP, UP, GROUND_COLOR, 0u, 0u, false);
    }

    if ((u_geometry.flags & GEOMETRY_FLAG_STORE_OBJECTS) != 0u)
        imageStore(gbuffer_object_image, pixel, uvec4(surface.object));
    imageStore(gbuffer_geometry_image, pixel,
               uvec4(floatBitsToUint(surface.depth), pack_direction(surface.normal), 0, 0));
    if ((pixel & AO_BLOCK_SIZE - 1) == ivec2(AO_DEPTH_OFFSET))
        imageStore(block_depth_image, pixel / AO_BLOCK_SIZE, vec4(surface.depth));
    // Colour is stored with gamma 2, which distributes the 8 bits perceptually.
    uint packed_color = packUnorm4x8(vec4(sqrt(surface.color), 0));
    uvec2 normal = uvec2(encode_octahedral(surface.shading_normal) * 2047.0 + 2047.5);
    uint packed_normal =
        normal.x | normal.y << 12 | min(surface.level, 127u) << 24 | uint(surface.is_glass) << 31;
    imageStore(gbuffer_material_image, pixel, uvec4(packed_color, packed_normal, 0, 0));
    clear_visibility(pixel);
}
