#ifndef LIGHTING_GLSL
#define LIGHTING_GLSL
// The sky model, surface lighting and tone mapping. Colours are linear; a sunlit white wall is near 1.

#include "shaders/shading/ambient_occlusion.glsl"
#include "shaders/shading/uniforms.glsl"

layout(binding = TEXTURE_GBUFFER_MATERIAL) uniform usampler2D gbuffer_material;

struct SurfaceMaterial {
    vec3 color, normal;
    uint level;
    bool is_glass;
};

SurfaceMaterial load_surface_material(ivec2 pixel)
{
    uvec2 words = texelFetch(gbuffer_material, pixel, 0).xy;
    vec3 gamma_color = unpackUnorm4x8(words.x).rgb;
    vec2 normal = (vec2(words.y & 0xfffu, (words.y >> 12) & 0xfffu) - 2047.0) / 2047.0;
    return SurfaceMaterial(gamma_color * gamma_color, decode_octahedral(normal), (words.y >> 24) & 0x7fu,
                           int(words.y) < 0);
}

// Returns the sky's radiance without the sun's disc. `elevation_sine` is 0 at the horizon and 1 at the
// zenith.
vec3 compute_atmosphere_color(vec3 direction, float elevation_sine)
{
    float horizon_weight = 1.0 - elevation_sine, sun_weight = max(dot(direction, get_sun_direction()), 0.0);
    horizon_weight *= horizon_weight;
    sun_weight *= sun_weight;
    sun_weight *= sun_weight;
    float halo = sun_weight * sun_weight * sun_weight * sun_weight;
    return mix(u_shading.zenith_color, u_shading.horizon_color, horizon_weight * horizon_weight) +
           u_shading.sun_color * (0.16 * sun_weight * horizon_weight + 0.1 * halo * halo);
}

vec3 compute_sky_color(vec3 direction)
{
    float sun_distance = length(direction - u_shading.sun_disc.xyz);
    float disc_coverage =
        clamp((u_shading.sun_disc.w - sun_distance) / max(u_camera.pixel_slope, 1e-6) + 0.5, 0.0, 1.0);
    return compute_atmosphere_color(direction, max(direction.y, 0.0)) *
               (1.0 - 0.45 * smoothstep(0.0, 0.5, -direction.y)) +
           u_shading.sun_color * (direction.y > 0.0 ? 20.0 * disc_coverage : 0.0);
}

// Extinction distance in metres: gives a depth cue, but keeps shadow contrast in aerial views.
const float HAZE_DISTANCE = 40000.0;

vec3 shade_surface(Receiver receiver, SurfaceMaterial material, vec3 direction, float distance,
                   float sun_visibility)
{
    vec3 normal = material.normal;
    vec3 sky = 0.36 * (u_shading.zenith_color + u_shading.horizon_color) * vec3(1.0, 0.88, 0.76);
    vec3 bounce = vec3(0.17, 0.155, 0.135) * (u_shading.sun_color * max(get_sun_direction().y, 0.0) + sky);
    // Hemispheric ambient light, brighter on the sun's side so that shadowed walls differ in brightness.
    vec3 ambient =
        mix(bounce, sky, 0.5 + 0.5 * normal.y) * (1.0 + 0.25 * dot(normal.xz, get_sun_direction().xz));
#if !FLOAT_OUTPUT && !DEBUG_VIEW
    ambient *= upsample_ambient_occlusion(receiver);
#endif
    // Rough surfaces are brighter than Lambertian ones at grazing light, which keeps the contrast of long
    // shadows.
    float cosine = max(dot(normal, get_sun_direction()), 0.0), diffuse = mix(cosine, sqrt(cosine), 0.45);
    vec3 color = material.color * (ambient + u_shading.sun_color * sun_visibility * diffuse);
#if HAS_ALPHA_TEST
    if (material.is_glass) {
        vec3 reflected = reflect(direction, normal);
        float fresnel_base = 1.0 - abs(dot(direction, normal));
        color = mix(0.5 * color, compute_atmosphere_color(reflected, abs(reflected.y)),
                    0.35 + 0.65 * pow(max(fresnel_base, 0.0), 5.0));
    }
#endif
    float haze = has_camera_flag(CAMERA_FLAG_ORTHOGRAPHIC) ? 0.0 : 1.0 - exp(-distance / HAZE_DISTANCE);
    return mix(color, compute_atmosphere_color(direction, 0.0), haze);
}

// The identity below KNEE, and a Reinhard curve towards 1 above it.
vec3 apply_tone_mapping(vec3 color)
{
    const float KNEE = 0.65;
    vec3 excess = max(color - KNEE, 0.0);
    return min(color, KNEE) + excess / (1.0 + excess / (1.0 - KNEE));
}

#endif
