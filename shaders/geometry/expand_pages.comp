// Expands the pass's list of pages into its group instances: one InstanceTransform for each cluster group of
// each instance, in the list's order.

#include "shaders/lib/views.glsl"

layout(local_size_x = EXPAND_WORKGROUP_SIZE) in;

layout(location = 0) uniform uint page_draw_count;
layout(location = 1) uniform uint listed_count; // of group instances; the others are padding
layout(location = 2) uniform uint hidden_bits;  // the address of the scene's bit 0, or NO_INDEX

// The PageDraw records, then the TileDraw records.
layout(std430, binding = STORAGE_SCRATCH_A) readonly buffer PageListBlock { uvec4 list_rows[]; };
layout(std430, binding = STORAGE_INSTANCE_TRANSFORMS) writeonly buffer InstanceTransformBlock
{
    InstanceTransform instance_transforms[];
};

TileDraw load_tile_draw(uint index)
{
    uint row = page_draw_count + 4u * index;
    uvec4 words = list_rows[row + 3u];
    return TileDraw(vec4[](uintBitsToFloat(list_rows[row]), uintBitsToFloat(list_rows[row + 1u]),
                           uintBitsToFloat(list_rows[row + 2u])),
                    uintBitsToFloat(words.x), words.y, words.z, words.w);
}

// Gershgorin bound on the largest singular value; exact unless the matrix shears.
float compute_scale_bound(mat3 rows)
{
    mat3 gram = rows * transpose(rows);
    return sqrt(get_max_component(abs(gram[0]) + abs(gram[1]) + abs(gram[2])));
}

InstanceTransform create_group_instance(PageDraw draw, uint instance_index, uint group_index)
{
    TileDraw tile = load_tile_draw(draw.lod_limit_and_tile & PAGE_DRAW_TILE_MASK);
    uint instance = draw.first_instance + INSTANCE_ROWS * instance_index;
    mat4 tile_from_mesh = mat4(fetch_floats(instance), fetch_floats(instance + 1u),
                               fetch_floats(instance + 2u), vec4(0, 0, 0, 1));

    InstanceTransform transform;
    for (int i = 0; i < 3; i++)
        transform.eye_from_mesh[i] = tile_from_mesh * tile.eye_from_tile[i];
    transform.scale = tile.scale * compute_scale_bound(mat3(tile_from_mesh));
    mat3 rows =
        mat3(transform.eye_from_mesh[0].xyz, transform.eye_from_mesh[1].xyz, transform.eye_from_mesh[2].xyz);
    transform.handedness = determinant(rows) < 0.0 ? -1.0 : 1.0;
    transform.lod_limit = uintBitsToFloat(draw.lod_limit_and_tile & ~PAGE_DRAW_TILE_MASK);

    // Resolve the page's addresses.
    transform.page = draw.page & PAGE_DRAW_ADDRESS_MASK;
    transform.group = transform.page + GROUP_ROWS * group_index;
    ClusterGroup group = load_cluster_group(transform.group);
    transform.first_cluster =
        transform.page + GROUP_ROWS * get_group_count(draw) + CLUSTER_ROWS * group.first_cluster;
    transform.first_material = tile.first_material;
    transform.cluster_count = group.cluster_count;
    uint header = transform.page - PAGE_HEADER_ROWS;
    transform.eye_outside = float(
        is_eye_outside_box(transform.eye_from_mesh, fetch_floats(header).xyz, fetch_floats(header + 1u).xyz));

    // An instance that is an object is hidden as a whole, and any other by the triangle.
    transform.first_object = tile.first_object;
    transform.object = fetch_words(instance + 3u).z;
    transform.first_hidden_bit = hidden_bits == NO_INDEX ? NO_INDEX : hidden_bits + tile.first_object;
    if (transform.object != NO_INDEX && transform.first_hidden_bit != NO_INDEX) {
        if (load_object_bit(transform.first_hidden_bit + (transform.object & OBJECT_INDEX_MASK)))
            transform.scale = 0.0;
        transform.first_hidden_bit = NO_INDEX;
    }
    return transform;
}

void main()
{
    uint thread_count = gl_NumWorkGroups.x * EXPAND_WORKGROUP_SIZE,
         lane = gl_GlobalInvocationID.x % EXPAND_LANE_COUNT;
    for (uint index = gl_GlobalInvocationID.x / EXPAND_LANE_COUNT; index < page_draw_count;
         index += thread_count / EXPAND_LANE_COUNT) {
        uvec4 words = list_rows[index];
        PageDraw draw = PageDraw(words.x, words.y, words.z, words.w);
        uint group_count = get_group_count(draw),
             instance_count = (draw.output_range >> PAGE_DRAW_COUNT_SHIFT) + 1u;
        for (uint i = lane; i < group_count * instance_count; i += EXPAND_LANE_COUNT)
            instance_transforms[(draw.output_range & PAGE_DRAW_ADDRESS_MASK) + i] =
                create_group_instance(draw, i / group_count, i % group_count);
    }
    for (uint i = listed_count + gl_GlobalInvocationID.x; i < u_geometry.group_instance_count;
         i += thread_count)
        instance_transforms[i].scale = 0.0;
}
