// No shadows: every surface that faces the sun is lit.

#include "shaders/lib/receiver.glsl"

float compute_sun_visibility(Receiver receiver) { return 1.0; }

#include "shaders/shading/shade.glsl"
