// Per-triangle shadow volumes (Sintorn, Olsson and Assarsson 2011). Each workgroup culls the volumes against
// one screen tile, then tests its receivers against the four planes of each remaining volume. There is no
// stencil count, so a camera in shadow and open meshes need no special handling.

#include "shaders/lib/material.glsl"
#include "shaders/lib/sort_key.glsl"
#include "shaders/lib/receiver.glsl"
#include "shaders/lib/views.glsl"
#include "shaders/shadows/volume.glsl"

#define TILE_SIZE 8

layout(binding = 0, r8) writeonly uniform image2D shadow_mask_image;

shared uint tile_keys[5];
shared uint ballot_words[2];
shared VolumeBounds cluster_bounds[VOLUME_WORKGROUP_SIZE];
shared vec3 light_vertices[CLUSTER_MAX_VERTICES];

vec3 receiver_position; // this thread's, in light space
bool is_lit;            // false once occluded, or if the pixel needs no shadow test
vec4 tile_rectangle;    // light-space bounds of the tile's lit receivers
float tile_min_z;       // and their minimum z

// A uvec2 is a 64-bit mask, with one bit for each thread of the workgroup.
uvec2 make_bit_mask(uint i) { return i < 32u ? uvec2(1u << i, 0) : uvec2(0, 1u << (i - 32u)); }

bool is_mask_empty(uvec2 mask) { return (mask.x | mask.y) == 0u; }

uint pop_lowest_bit(inout uvec2 mask)
{
    uint i = uint(mask.x != 0u ? findLSB(mask.x) : 32 + findLSB(mask.y));
    mask ^= make_bit_mask(i);
    return i;
}

// Returns the bitwise OR of every thread's mask. It has barriers, so all threads must call it.
uvec2 reduce_mask_or(uvec2 thread_mask)
{
    barrier();
    if (gl_LocalInvocationIndex == 0u)
        ballot_words[0] = ballot_words[1] = 0u;
    barrier();
    for (int i = 0; i < 2; i++)
        if (thread_mask[i] != 0u)
            atomicOr(ballot_words[i], thread_mask[i]);
    barrier();
    return uvec2(ballot_words[0], ballot_words[1]);
}

uvec2 compute_ballot(bool condition)
{
    return reduce_mask_or(condition ? make_bit_mask(gl_LocalInvocationIndex) : uvec2(0));
}

bool overlaps_volume(vec4 rectangle, float max_z, vec4 target, float target_min_z)
{
    return max_z > target_min_z &&
           all(lessThanEqual(vec4(rectangle.xy, target.xy), vec4(target.zw, rectangle.zw)));
}

// The side planes give the barycentric coordinates. Adjacent triangles compute identical products for a
// shared edge, so the test is watertight.
bool is_in_volume(vec3 a, vec3 b, vec3 c, out vec3 barycentrics)
{
    vec3 x = vec3(a.x, b.x, c.x) - receiver_position.x, y = vec3(a.y, b.y, c.y) - receiver_position.y;
    precise vec3 edge_values = x.yzx * y.zxy - y.yzx * x.zxy;
    float area = edge_values.x + edge_values.y + edge_values.z;
    barycentrics = edge_values / area;
    return area != 0.0 && get_min_component(barycentrics) >= 0.0 &&
           dot(barycentrics, vec3(a.z, b.z, c.z) - receiver_position.z) > 0.0;
}

bool is_opaque_at(Cluster cluster, uint triangle, vec3 barycentrics)
{
#if HAS_ALPHA_TEST
    Material material = load_material(cluster.material);
    if ((material.flags & MATERIAL_MASKED) != 0u) {
        TriangleAttributes attributes = load_triangle_attributes(cluster, triangle);
        return !fails_alpha_test(material, attributes.uv * barycentrics, (attributes.color * barycentrics).a,
                                 true);
    }
#endif
    return true;
}

void test_cluster(uint cluster_instance)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(cluster_instance, transform, cluster);
    mat3x4 rows = get_light_from_mesh(transform);
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < cluster.vertex_count; i += VOLUME_WORKGROUP_SIZE)
        light_vertices[i] = vec4(load_vertex(cluster.first_vertex + i).position, 1) * rows;
    barrier();

    for (uint base = 0u; base < cluster.triangle_count; base += VOLUME_WORKGROUP_SIZE) {
        // Each thread culls one triangle against the tile, then tests its receiver against all that remain.
        uint thread_triangle = base + gl_LocalInvocationIndex;
        uvec3 indices = load_visible_triangle_indices(transform, cluster,
                                                      min(thread_triangle, cluster.triangle_count - 1u));
        vec3 a = light_vertices[indices.x], b = light_vertices[indices.y], c = light_vertices[indices.z],
             triangle_max = max(max(a, b), c);
        bool overlaps_tile = thread_triangle < cluster.triangle_count && indices.x != indices.y &&
                             overlaps_volume(vec4(min(min(a, b), c).xy, triangle_max.xy), triangle_max.z,
                                             tile_rectangle, tile_min_z) &&
                             !(can_cull_backfaces(transform, cluster) && cross(b - a, c - a).z > 0.0);
        for (uvec2 remaining = compute_ballot(overlaps_tile); is_lit && !is_mask_empty(remaining);) {
            uint triangle = base + pop_lowest_bit(remaining);
            vec3 barycentrics;
            indices = load_triangle_indices(cluster.first_triangle + triangle);
            if (is_in_volume(light_vertices[indices.x], light_vertices[indices.y], light_vertices[indices.z],
                             barycentrics))
                is_lit = !is_opaque_at(cluster, triangle, barycentrics);
        }
    }
}

// A tile that spans a depth discontinuity has loose bounds, so clusters are also culled for each receiver.
void test_node(uint node)
{
    VolumeBounds bounds = volume_bounds[get_node_offset(node) + 1u + gl_LocalInvocationIndex];
    barrier();
    cluster_bounds[gl_LocalInvocationIndex] = bounds;
    uvec2 candidates = uvec2(0);
    for (uvec2 remaining =
             compute_ballot(overlaps_volume(bounds.rectangle, bounds.max_z, tile_rectangle, tile_min_z));
         is_lit && !is_mask_empty(remaining);) {
        uint i = pop_lowest_bit(remaining);
        if (overlaps_volume(cluster_bounds[i].rectangle, cluster_bounds[i].max_z, receiver_position.xyxy,
                            receiver_position.z))
            candidates |= make_bit_mask(i);
    }
    for (candidates = reduce_mask_or(candidates); !is_mask_empty(candidates);)
        test_cluster(cluster_bounds[pop_lowest_bit(candidates)].cluster_instance);
}

// Recomputes the bounds of the receivers that are still lit. Returns false if there are none.
bool update_tile_bounds()
{
    barrier();
    if (gl_LocalInvocationIndex < 5u)
        tile_keys[gl_LocalInvocationIndex] = 0u;
    barrier();
    for (int i = 0; i < 5 && is_lit; i++)
        atomicMax(tile_keys[i], encode_sort_key(i < 3 ? -receiver_position[i] : receiver_position[i - 3]));
    barrier();
    tile_rectangle = vec4(-decode_sort_key(tile_keys[0]), -decode_sort_key(tile_keys[1]),
                          decode_sort_key(tile_keys[3]), decode_sort_key(tile_keys[4]));
    tile_min_z = -decode_sort_key(tile_keys[2]);
    return tile_keys[0] != 0u;
}

void main()
{
    uint thread_index = gl_LocalInvocationIndex;
    ivec2 pixel =
        ivec2(gl_WorkGroupID.xy) * TILE_SIZE + ivec2(thread_index % TILE_SIZE, thread_index / TILE_SIZE);
    Receiver receiver = load_receiver(min(pixel, get_band_size() - 1));
    receiver_position = transform_to_light(get_biased_position(receiver, 2.0));
    is_lit = needs_shadow(receiver);

    for (uint base = 0u; base < get_node_count() && update_tile_bounds(); base += VOLUME_WORKGROUP_SIZE) {
        VolumeBounds bounds = volume_bounds[get_node_offset(min(base + thread_index, get_node_count() - 1u))];
        bool overlaps_tile = base + thread_index < get_node_count() &&
                             overlaps_volume(bounds.rectangle, bounds.max_z, tile_rectangle, tile_min_z);
        for (uvec2 remaining = compute_ballot(overlaps_tile); !is_mask_empty(remaining);)
            test_node(base + pop_lowest_bit(remaining));
    }
    if (all(lessThan(pixel, get_band_size())))
        imageStore(shadow_mask_image, pixel, vec4(is_lit || !needs_shadow(receiver)));
}
