// Parallel-split shadow maps (Zhang et al. 2006), with percentage-closer filtering.

#include "shaders/shadows/percentage_closer.glsl"

float filter_shadow_map(ShadowLookup lookup) { return filter_percentage_closer(lookup); }

#include "shaders/shading/shade.glsl"
