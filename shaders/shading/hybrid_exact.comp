// The hybrid with exact edges: shading with the caster grid's mask. The debug views also read its shadow
// maps.

#include "shaders/shadows/lookup.glsl"

#include "shaders/shading/mask.comp"
