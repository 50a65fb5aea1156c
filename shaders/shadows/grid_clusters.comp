// The caster grid's first binning kernel. A workgroup transforms one caster cluster, and queues the blocks of
// its small triangles and the tiles of the others.

#include "shaders/shadows/grid_binning.glsl"
#include "shaders/lib/counters.glsl"
#include "shaders/lib/views.glsl"

// llvmpipe repeats the loads of a cluster for each 8 threads.
#define WORKGROUP_SIZE (SOFTWARE != 0 ? 8u : 64u)

layout(local_size_x = WORKGROUP_SIZE) in;

// In either format of geometry/cull.comp.
layout(std430, binding = STORAGE_VISIBLE_CLUSTERS) readonly buffer VisibleClusterBlock
{
    uint visible_clusters[];
};

shared vec3 light_vertices[CLUSTER_MAX_VERTICES];

void enqueue_tiles(uvec4 tiles, uint triangle_index, uint pool)
{
    uint index =
        allocate_records(GRID_ARRAY_TILES, pool, (tiles.z - tiles.x + 1u) * (tiles.w - tiles.y + 1u));
    if (index == NO_INDEX)
        return;
    uvec2 tile = tiles.xy;
    do {
        grid_queues[index++] = uvec2(tile.x | tile.y << 16, triangle_index);
        tile = tile.x < tiles.z ? tile + uvec2(1, 0) : uvec2(tiles.x, tile.y + 1u);
    } while (tile.y <= tiles.w);
}

// Tests the blocks or tiles at the corners of the inclusive `rect`. Returns a bit for each distinct one that
// has a receiver below the triangle, as in a mask of 4 x 4.
uint find_occluded_corners(BinnedTriangle triangle, uvec4 rect, bool are_blocks)
{
    uint mask = 0u;
    for (int i = 0; i < 4; i++) {
        uvec2 corner = uvec2(i % 2 == 0 ? rect.x : rect.z, i < 2 ? rect.y : rect.w);
        uint word = are_blocks
                        ? get_block_word(GRID_BLOCK_DEPTH, get_block_index(triangle.cascade_index, corner))
                        : get_tile_depth_word(get_tile_index(triangle.cascade_index, corner));
        mask |= uint(triangle.min_depth < uintBitsToFloat(load_grid_word(word))) << i % 2 + i / 2 * 4;
    }
    return mask & (rect.z > rect.x ? 0x33u : 0x11u) & (rect.w > rect.y ? 0x33u : 0x03u);
}

// The pools depend only on `cluster_instance` and `index_in_cluster`, so overflow is deterministic.
void bin_triangle(GridTriangle source, uint cluster_instance, uint index_in_cluster)
{
    BinnedTriangle triangle = set_up_binned_triangle(source);
    Cascade cascade = cascade_set.cascades[triangle.cascade_index];
    vec2 dilation = get_dilation(triangle, get_grid_depth(cascade, cascade.origin.z));
    vec4 bounds = vec4(triangle.bounds_min - dilation, triangle.bounds_max + dilation);
    uvec4 blocks = uvec4(clamp_to_grid(bounds.xy), clamp_to_grid(bounds.zw)) / 4u, tiles = blocks / 4u;

    // A small triangle spans at most 2 x 2 blocks, and a large one more than 2 x 2 tiles.
    bool is_small = max(blocks.z - blocks.x, blocks.w - blocks.y) <= 1u,
         is_large = max(tiles.z - tiles.x, tiles.w - tiles.y) > 1u;
    uint corner_mask = find_occluded_corners(triangle, is_small ? blocks : tiles, is_small);
    if (!is_large && corner_mask == 0u)
        return;

    uint triangle_index = 0u, pool = cluster_instance + cluster_instance / GRID_POOL_COUNT;
    if (!is_small || !triangle.is_alpha_tested) {
        triangle_index = allocate_records(GRID_ARRAY_TRIANGLES, pool, 1u);
        if (triangle_index == NO_INDEX)
            return;
        grid_triangles[triangle_index] = source;
    }
    if (is_small)
        add_to_blocks(triangle, triangle_index, blocks.xy, corner_mask, pool);
    else
        enqueue_tiles(tiles, triangle_index, pool + index_in_cluster);
}

GridTriangle make_grid_triangle(vec3 a, vec3 b, vec3 c, vec3 normal, uint cascade_and_flags)
{
    vec2 ab = b.xy - a.xy, bc = c.xy - b.xy, ca = a.xy - c.xy;
    bool is_flipped = normal.z < 0.0;
    return GridTriangle(a, cascade_and_flags, is_flipped ? c : b,
                        sqrt(max(max(dot(ab, ab), dot(bc, bc)), dot(ca, ca))), is_flipped ? b : c,
                        abs(normal.z) * inversesqrt(dot(normal.xy, normal.xy) + 1e-30));
}

void bin_cluster(uint cluster_instance, uint cascade_index)
{
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(cluster_instance, transform, cluster);
    mat3x4 rows = get_light_from_mesh(transform);
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < cluster.vertex_count; i += WORKGROUP_SIZE)
        light_vertices[i] = vec4(load_vertex(cluster.first_vertex + i).position, 1) * rows;
    bool cull_backfaces = can_cull_backfaces(transform, cluster);
    bool is_alpha_tested =
        HAS_ALPHA_TEST != 0 && (load_material(cluster.material).flags & MATERIAL_MASKED) != 0u;
    barrier();

    for (uint i = gl_LocalInvocationIndex; i < cluster.triangle_count; i += WORKGROUP_SIZE) {
        uvec3 indices = load_visible_triangle_indices(transform, cluster, i);
        vec3 a = light_vertices[indices.x], b = light_vertices[indices.y], c = light_vertices[indices.z];
        // A back face has a positive z here. It is culled if it faces away from the sun's whole disc.
        vec3 normal = cross(b - a, c - a);
        if (normal != vec3(0) && (!cull_backfaces || normal.z <= u_shadow.sun_tangent * length(normal.xy)))
            bin_triangle(
                make_grid_triangle(a, b, c, normal,
                                   cascade_index | (is_alpha_tested ? GRID_TRIANGLE_ALPHA_TESTED : 0u)),
                cluster_instance, i);
    }
}

void main()
{
    bool is_needed = attempt == GRID_ATTEMPT_DILATED || grid.needs_second_attempt != 0u;
#if ORDERED
    // llvmpipe also executes the iteration that exits a loop, so the one around bin_cluster is flat.
    uint group_count = u_geometry.group_instance_count,
         word_count = is_needed ? group_count * u_shadow.cascade_count : 0u;
    uint word_index = 0u, mask = 0u;
    for (uint next_index = get_workgroup_index();; mask &= mask - 1u) {
        for (; mask == 0u && next_index < word_count; next_index += get_workgroup_count()) {
            word_index = next_index;
            mask = visible_clusters[word_index] & 0xffffu;
        }
        if (mask == 0u)
            break;
        bin_cluster(word_index % group_count * GROUP_MAX_CLUSTERS + uint(findLSB(mask)),
                    word_index / group_count);
    }
#else
    uint cluster_count = is_needed ? counters.phases[CULL_PHASE_CASTERS].cluster_count : 0u;
    for (uint i = get_workgroup_index(); i < cluster_count; i += get_workgroup_count())
        bin_cluster(visible_clusters[i] / MAX_CASCADES, visible_clusters[i] % MAX_CASCADES);
#endif
}
