#include "server/render/shading/sky_colors.h"

#include <cglm/cglm.h>

static const struct sky_keyframe {
    float elevation;
    vec3 sun, zenith, horizon;
} keyframes[] = {
    {-12, {0, 0, 0}, {0.012F, 0.02F, 0.05F}, {0.03F, 0.04F, 0.075F}},
    {-3, {0, 0, 0}, {0.04F, 0.07F, 0.18F}, {0.24F, 0.19F, 0.23F}},
    {0, {0.9F, 0.36F, 0.12F}, {0.08F, 0.14F, 0.33F}, {0.55F, 0.38F, 0.33F}},
    {5, {1.3F, 0.86F, 0.48F}, {0.09F, 0.2F, 0.47F}, {0.62F, 0.55F, 0.53F}},
    {15, {1.12F, 0.96F, 0.74F}, {0.09F, 0.24F, 0.58F}, {0.56F, 0.64F, 0.74F}},
    {35, {0.92F, 0.84F, 0.71F}, {0.1F, 0.26F, 0.64F}, {0.55F, 0.67F, 0.82F}},
    {90, {0.78F, 0.74F, 0.67F}, {0.1F, 0.27F, 0.66F}, {0.55F, 0.68F, 0.84F}},
};

void sky_colors_compute(double elevation, vec3 sun, vec3 zenith, vec3 horizon)
{
    size_t next = 1;
    while (next + 1 < sizeof keyframes / sizeof *keyframes && keyframes[next].elevation < elevation)
        next++;
    struct sky_keyframe below = keyframes[next - 1], above = keyframes[next];
    float fraction = glm_percentc(below.elevation, above.elevation, (float)elevation);
    glm_vec3_lerp(below.sun, above.sun, fraction, sun);
    glm_vec3_lerp(below.zenith, above.zenith, fraction, zenith);
    glm_vec3_lerp(below.horizon, above.horizon, fraction, horizon);
}
