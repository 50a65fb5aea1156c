#ifndef SCENE_GLSL
#define SCENE_GLSL
// Loads the scene's records from the page cache. Without STORAGE_GEOMETRY it is read through buffer textures,
// because Mesa limits storage blocks to 128 MiB. The compiler eliminates the fetches of unused members.
//
// Ids count the group instances that the pass has selected, which are in scene order:
//   cluster instance = group instance * GROUP_MAX_CLUSTERS + cluster index in the group
//   triangle id = cluster instance * CLUSTER_MAX_TRIANGLES + triangle index in the cluster

#include "shaders/lib/pass.glsl"

layout(binding = TEXTURE_TEXEL_WORDS) uniform usamplerBuffer texel_words;

#if STORAGE_GEOMETRY
layout(std430, binding = STORAGE_POOL_ROWS) readonly restrict buffer PoolRowBlock { uvec4 geometry_rows[]; };
layout(std430, binding = STORAGE_INSTANCE_TRANSFORMS) readonly restrict buffer TransformRowBlock
{
    uvec4 transform_rows[];
};

uvec4 fetch_words(uint row) { return geometry_rows[row]; }
uvec4 fetch_transform_row(int row) { return transform_rows[row]; }
#else
layout(binding = TEXTURE_GEOMETRY_ROWS) uniform usamplerBuffer geometry_rows;
layout(binding = TEXTURE_INSTANCE_TRANSFORMS) uniform usamplerBuffer transform_rows;

uvec4 fetch_words(uint row) { return texelFetch(geometry_rows, int(row)); }
uvec4 fetch_transform_row(int row) { return texelFetch(transform_rows, row); }
#endif

vec4 fetch_floats(uint row) { return uintBitsToFloat(fetch_words(row)); }

// Selects without a dynamic index, which could spill the row from registers.
uint fetch_word(uint word_index)
{
    uvec4 words = fetch_words(word_index / 4u);
    uvec2 pair = (word_index & 2u) != 0u ? words.zw : words.xy;
    return (word_index & 1u) != 0u ? pair.y : pair.x;
}

uint get_group_count(PageDraw draw) { return (draw.page >> PAGE_DRAW_COUNT_SHIFT) + 1u; }

InstanceTransform load_instance_transform(uint group_instance)
{
    int row = int(group_instance * TRANSFORM_ROWS);
    InstanceTransform transform;
    for (int i = 0; i < 3; i++)
        transform.eye_from_mesh[i] = uintBitsToFloat(fetch_transform_row(row + i));
    vec4 scalars = uintBitsToFloat(fetch_transform_row(row + 3));
    uvec4 addresses = fetch_transform_row(row + 4), indices = fetch_transform_row(row + 5);
    return InstanceTransform(transform.eye_from_mesh, scalars.x, scalars.y, scalars.z, scalars.w, addresses.x,
                             addresses.y, addresses.z, addresses.w, indices.x, indices.y, indices.z,
                             indices.w);
}

ClusterGroup load_cluster_group(uint address)
{
    vec4 center = fetch_floats(address + 1u), extent = fetch_floats(address + 2u);
    uvec4 words = fetch_words(address + 3u);
    return ClusterGroup(fetch_floats(address), center.xyz, center.w, extent.xyz, extent.w, words.x, words.y,
                        uint[](0u, 0u));
}

uvec4 fetch_cluster_counts(InstanceTransform transform, uint cluster_index)
{
    return fetch_words(transform.first_cluster + CLUSTER_ROWS * cluster_index + 5u);
}

// The indices of the result are addresses, for the load functions below.
Cluster load_cluster(InstanceTransform transform, uint cluster_index)
{
    uint row = transform.first_cluster + CLUSTER_ROWS * cluster_index;
    vec4 center = fetch_floats(row + 2u), extent = fetch_floats(row + 3u);
    uvec4 offsets = fetch_words(row + 4u), counts = fetch_cluster_counts(transform, cluster_index);
    return Cluster(fetch_floats(row), fetch_floats(row + 1u), center.xyz, center.w, extent.xyz, extent.w,
                   transform.page + offsets.x, 4u * transform.page + offsets.y,
                   offsets.z == NO_INDEX ? NO_INDEX : transform.page + offsets.z,
                   transform.first_material + MATERIAL_ROWS * offsets.w, counts.x & 0xffffu, counts.y,
                   counts.z & 0xffffu, counts.w);
}

void load_cluster_instance(uint cluster_instance, out InstanceTransform transform, out Cluster cluster)
{
    transform = load_instance_transform(cluster_instance / GROUP_MAX_CLUSTERS);
    cluster = load_cluster(transform, cluster_instance % GROUP_MAX_CLUSTERS);
}

// Returns the offset in bytes of the cluster's indices for the hardware rasterizer.
uint load_index_offset(InstanceTransform transform, uint cluster_instance)
{
    return 16u * (transform.page +
                  (fetch_cluster_counts(transform, cluster_instance % GROUP_MAX_CLUSTERS).x >> 16));
}

// Returns log2 of the least number of texels for each mesh unit in a textured cluster.
float load_log2_texel_density(InstanceTransform transform, uint cluster_instance)
{
    uint encoded = fetch_cluster_counts(transform, cluster_instance % GROUP_MAX_CLUSTERS).z >> 16;
    return float(encoded) / TEXEL_DENSITY_STEPS - TEXEL_DENSITY_BIAS;
}

Material load_material(uint address)
{
    uvec4 texture_words = fetch_words(address + 1u), sampler_words = fetch_words(address + 2u);
    return Material(fetch_floats(address), uintBitsToFloat(texture_words.x), texture_words.y, texture_words.z,
                    texture_words.w, sampler_words.x, sampler_words.y, sampler_words.z, sampler_words.w);
}

Vertex load_vertex(uint address)
{
    uvec4 words = fetch_words(address);
    return Vertex(uintBitsToFloat(words.xyz), words.w);
}

VertexAttributes load_vertex_attributes(uint address)
{
    uvec3 words = fetch_words(address).xyz;
    return VertexAttributes(uintBitsToFloat(words.x), uintBitsToFloat(words.y), words.z);
}

uvec3 unpack_triangle_indices(uint word)
{
    return (uvec3(word) >> uvec3(0, 8, 16)) & (CLUSTER_MAX_VERTICES - 1u);
}

// Returns the vertex indices, relative to its cluster, of a triangle that is known not to be hidden.
uvec3 load_triangle_indices(uint address) { return unpack_triangle_indices(fetch_word(address)); }

bool load_object_bit(uint address)
{
    return (texelFetch(texel_words, int(address / 32u)).x >> (address % 32u) & 1u) != 0u;
}

// `object_list` is the address of the cluster's list, which follows its triangles.
bool is_triangle_hidden(uint first_hidden_bit, uint object_list, uint triangle_word)
{
    return load_object_bit(first_hidden_bit +
                           (fetch_word(object_list + (triangle_word >> 24)) & OBJECT_INDEX_MASK));
}

// Like load_triangle_indices, but a triangle of a hidden object is degenerate: all its indices are 0.
uvec3 load_visible_triangle_indices(InstanceTransform transform, Cluster cluster, uint triangle)
{
    uint word = fetch_word(cluster.first_triangle + triangle);
    if (transform.first_hidden_bit != NO_INDEX &&
        is_triangle_hidden(transform.first_hidden_bit, cluster.first_triangle + cluster.triangle_count, word))
        word = 0u;
    return unpack_triangle_indices(word);
}

// Returns the object's index in its model, with its class.
uint load_object_word(InstanceTransform transform, Cluster cluster, uint triangle)
{
    if (transform.object != NO_INDEX)
        return transform.object;
    return fetch_word(cluster.first_triangle + cluster.triangle_count +
                      (fetch_word(cluster.first_triangle + triangle) >> 24));
}

// Returns the index in the scene, which counts from 1.
uint load_object_index(InstanceTransform transform, Cluster cluster, uint triangle)
{
    return transform.first_object + (load_object_word(transform, cluster, triangle) & OBJECT_INDEX_MASK);
}

// Returns an enum object_class.
uint load_object_class(InstanceTransform transform, Cluster cluster, uint triangle)
{
    return load_object_word(transform, cluster, triangle) >> OBJECT_CLASS_SHIFT;
}

vec3 transform_affine(vec4 rows[3], vec4 v)
{
    return vec3(dot(rows[0], v), dot(rows[1], v), dot(rows[2], v));
}

#endif
