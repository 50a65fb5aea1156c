// The hardware (fixed-function) rasterizer: one draw for each cluster, with its ClusterDraw as instanced
// attributes.

#include "shaders/lib/scene.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in mat4 clip_from_mesh;
layout(location = 5) in uvec4 draw; // the last four members of ClusterDraw

#if !CASTERS
layout(location = 0) flat out uint cluster_instance;
#endif
#if HAS_ALPHA_TEST
layout(location = 1) flat out uint material_index;
layout(location = 2) out vec3 uv_alpha;
#endif
#if HIDES_OBJECTS
layout(location = 3) flat out uvec3 object_addresses; // of the triangles, the object list and the hidden bits
#endif

void main()
{
    gl_Position = vec4(position, 1) * clip_from_mesh;
#if !CASTERS
    cluster_instance = draw.x;
#endif
#if HIDES_OBJECTS
    InstanceTransform transform;
    Cluster cluster;
    load_cluster_instance(draw.x, transform, cluster);
    object_addresses = uvec3(cluster.first_triangle, cluster.first_triangle + cluster.triangle_count,
                             transform.first_hidden_bit);
#endif
#if HAS_ALPHA_TEST
    material_index = draw.y;
    uv_alpha = vec3(0, 0, 1);
    if (draw.z != NO_INDEX) {
        VertexAttributes attributes = load_vertex_attributes(draw.z + uint(gl_VertexID) - draw.w);
        uv_alpha = vec3(attributes.u, attributes.v, unpackUnorm4x8(attributes.color).a);
    }
#endif
}
