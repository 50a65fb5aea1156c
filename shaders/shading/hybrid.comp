// The PSSM/VSM hybrid of Li Jun's thesis: moment maps for each split, with a contact-hardening or fixed
// filter.

#include "shaders/shadows/cascade_blend.glsl"
#include "shaders/shadows/contact_hardening.glsl"

float filter_shadow_map(ShadowLookup lookup)
{
#if FIXED_FILTER
    return filter_variance(lookup, vec2(u_shadow.blur_sigma));
#else
    return filter_contact_hardening(lookup);
#endif
}

float compute_sun_visibility(Receiver receiver) { return filter_cascades(receiver); }

#include "shaders/shading/shade.glsl"
