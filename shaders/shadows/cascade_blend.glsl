#ifndef CASCADE_BLEND_GLSL
#define CASCADE_BLEND_GLSL
// Cascade selection and blending. Each shadow-map technique defines filter_shadow_map.

#include "shaders/shadows/lookup.glsl"

float filter_shadow_map(ShadowLookup lookup);

float filter_cascades(Receiver receiver)
{
    float cascade = select_cascade(receiver.position), visibility = 0.0;
    int index = int(cascade);
    do {
        ShadowLookup lookup = make_shadow_lookup(receiver, index);
        visibility +=
            (1.0 - abs(cascade - float(index))) * (is_in_map(lookup) ? filter_shadow_map(lookup) : 1.0);
    } while (float(++index) < cascade + 1.0);
    return visibility;
}

#endif
