// llvmpipe compiles a program for each sampler state of its textures. A buffer texture has none, and inherits
// that of the last program. This program sets those states, so that a pass does not depend on where the
// previous one ended or was abandoned.

#include "shaders/lib/counters.glsl"

layout(local_size_x = 1) in;

layout(binding = TEXTURE_FIRST_UNBOUND) uniform sampler2D unbound_textures[UNBOUND_TEXTURE_COUNT];

void main()
{
    if (gl_WorkGroupID.x > 0u) // never, but it keeps the samplers active
        for (int i = 0; i < UNBOUND_TEXTURE_COUNT; i++)
            counters.phases[0].cluster_count += uint(textureLod(unbound_textures[i], vec2(0), 0.0).x);
}
