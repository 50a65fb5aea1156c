// The deferred shading pass, included last by every technique. The technique defines
// compute_sun_visibility(Receiver), which is called for receivers that satisfy needs_shadow, or with
// HAS_SHADOW_MASK for all. With HAS_VALUE_VISIBILITY it also defines compute_value_visibility, which replaces
// it for the scalar output.

#include "shaders/shading/debug_views.glsl"
#include "shaders/shading/output.glsl"
#include "shaders/shading/uniforms.glsl"

#if ACCUMULATE
layout(binding = 0, rgba32f) uniform image2D accumulator;
#endif

// Returns the fraction of the sun's disc above the receiver's plane. The cubic approximates the area of the
// circular segment to within 2 %.
float compute_disc_fraction(Receiver receiver)
{
    float height = min(dot(receiver.normal, get_sun_direction()) / max(u_shadow.sun_tangent, 1e-9), 1.0);
    return receiver.faces_sun ? 0.5 + height * (0.66 - 0.16 * height * height) : 0.0;
}

vec3 compute_pixel_color(Receiver receiver, float sun_visibility)
{
    vec3 ray = get_ray_direction(vec2(receiver.pixel) + 0.5), direction = normalize(ray);
    SurfaceMaterial material = load_surface_material(receiver.pixel);
    vec3 color =
        apply_tone_mapping(receiver.depth < HUGE ? shade_surface(receiver, material, direction,
                                                                 receiver.depth * length(ray), sun_visibility)
                                                 : compute_sky_color(direction));
#if DEBUG_VIEW
    color = compute_debug_color(receiver, material, direction, sun_visibility, color);
#endif
    return color;
}

float compute_pixel_value(Receiver receiver, float sun_visibility)
{
    if (u_shading.output_kind == GPU_OUTPUT_DEPTH)
        return receiver.depth;
    if (receiver.depth >= HUGE)
        return has_shading_flag(SHADING_FLAG_SUM_DIRECTIONS) ? uintBitsToFloat(0x7fc00000u) : 1.0;
    return has_shading_flag(SHADING_FLAG_WEIGHT_BY_COSINE)
               ? sun_visibility * max(dot(receiver.normal, get_sun_direction()), 0.0)
               : sun_visibility;
}

// A value can have millions of terms, so it uses compensated summation (Kahan 1965), with the rounding error
// of the sum in r.
vec4 add_to_sum(vec4 sum, vec4 term)
{
#if FLOAT_OUTPUT
    precise float corrected_term = term.a - sum.r;
    precise float total = sum.a + corrected_term;
    precise float rounding_error = (total - sum.a) - corrected_term;
    return vec4(isinf(total) ? 0.0 : rounding_error, 0, 0, total);
#else
    return sum + term;
#endif
}

// Tints a negative `difference` in sunlight blue, and a positive one orange.
vec3 apply_difference_tint(vec3 color, float difference)
{
    return mix(color, difference < 0.0 ? vec3(0.02, 0.12, 0.75) : vec3(0.95, 0.45, 0.03),
               0.7 * abs(difference));
}

void main()
{
    Receiver receiver = load_receiver(min(get_thread_pixel(), get_band_size() - 1));
#ifdef HAS_SHADOW_MASK
    float sun_visibility = compute_disc_fraction(receiver) * compute_sun_visibility(receiver);
#else
    float sun_visibility =
        compute_disc_fraction(receiver) * (needs_shadow(receiver) ? compute_sun_visibility(receiver) : 1.0);
#endif
    float value_visibility = sun_visibility;
#ifdef HAS_VALUE_VISIBILITY
    value_visibility = compute_disc_fraction(receiver) * compute_value_visibility(receiver);
#endif

    vec4 result = vec4(FLOAT_OUTPUT != 0 ? vec3(0) : compute_pixel_color(receiver, sun_visibility),
                       compute_pixel_value(receiver, value_visibility));
#if ACCUMULATE
    bool in_column_range =
        receiver.pixel.x >= u_shading.first_column && receiver.pixel.x < u_shading.end_column;
    result = in_column_range ? result * vec4(vec3(u_shading.color_weight), u_shading.value_weight) : vec4(0);
    if (!has_shading_flag(SHADING_FLAG_FIRST_PASS))
        result = add_to_sum(imageLoad(accumulator, get_thread_pixel()), result);
    if (has_shading_flag(SHADING_FLAG_LAST_PASS) && has_shading_flag(SHADING_FLAG_TINT_DIFFERENCE))
        result.rgb = apply_difference_tint(result.rgb, result.a);
    if (!has_shading_flag(SHADING_FLAG_LAST_PASS) || has_shading_flag(SHADING_FLAG_KEEP_RESULT))
        imageStore(accumulator, get_thread_pixel(), result);
#endif
#if FLOAT_OUTPUT
    store_pixel(floatBitsToUint(result.a));
#else
    store_pixel(pack_color(encode_srgb(result.rgb)));
#endif
}
