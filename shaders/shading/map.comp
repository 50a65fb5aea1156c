// One shadow map for the whole view (Williams 1978), with percentage-closer filtering.

#include "shaders/shadows/cascade_blend.glsl"
#include "shaders/shadows/percentage_closer.glsl"

float filter_shadow_map(ShadowLookup lookup) { return filter_percentage_closer(lookup); }

float compute_sun_visibility(Receiver receiver) { return filter_cascades(receiver); }

#include "shaders/shading/shade.glsl"
