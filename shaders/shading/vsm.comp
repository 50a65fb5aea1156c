// One variance shadow map for the whole view, with a Gaussian filter of standard deviation blur_sigma.

#include "shaders/shadows/cascade_blend.glsl"
#include "shaders/shadows/variance.glsl"

float filter_shadow_map(ShadowLookup lookup) { return filter_variance(lookup, vec2(u_shadow.blur_sigma)); }

float compute_sun_visibility(Receiver receiver) { return filter_cascades(receiver); }

#include "shaders/shading/shade.glsl"
