// Shading with a shadow mask: that of the hybrid with exact edges, or that of shadow volumes (Crow 1977).

#include "shaders/lib/receiver.glsl"

#define HAS_SHADOW_MASK
layout(binding = TEXTURE_SHADOW_MASK) uniform sampler2D shadow_mask;

float compute_sun_visibility(Receiver receiver) { return texelFetch(shadow_mask, receiver.pixel, 0).x; }

#if DUAL_SHADOW_MASK
#define HAS_VALUE_VISIBILITY
float compute_value_visibility(Receiver receiver) { return texelFetch(shadow_mask, receiver.pixel, 0).y; }
#endif

#include "shaders/shading/shade.glsl"
