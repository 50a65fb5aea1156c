// The hardware rasterizer's fragment shader: writes the triangle id for the camera, and only depth for
// casters.

#include "shaders/lib/material.glsl"
#include "shaders/raster/ground_peeling.glsl"

#if !CASTERS
layout(location = 0) flat in uint cluster_instance;
layout(location = 0) out uint triangle_id;
#endif
#if HAS_ALPHA_TEST
layout(location = 1) flat in uint material_index;
layout(location = 2) in vec3 uv_alpha;
#endif
#if HIDES_OBJECTS
layout(location = 3) flat in uvec3 object_addresses;
#endif

void main()
{
#if HAS_ALPHA_TEST
    Material material = load_material(material_index);
    bool magnified = is_magnified(material, mat2(dFdx(uv_alpha.xy), dFdy(uv_alpha.xy)));
    if ((material.flags & MATERIAL_MASKED) != 0u &&
        fails_alpha_test(material, uv_alpha.xy, uv_alpha.z, magnified))
        discard;
#endif
#if HIDES_OBJECTS
    if (object_addresses.z != NO_INDEX &&
        is_triangle_hidden(object_addresses.z, object_addresses.y,
                           fetch_word(object_addresses.x + uint(gl_PrimitiveID))))
        discard;
#endif
#if !CASTERS
    triangle_id = cluster_instance * CLUSTER_MAX_TRIANGLES + uint(gl_PrimitiveID);
#endif
#if PEELS_GROUND && !CASTERS
    if (fails_ground_test(triangle_id, ivec2(gl_FragCoord.xy), gl_FragCoord.z))
        discard;
#endif
}
