#include "server/render/shadows/technique.h"

#include "common/gpu/pass_layout.h"

#define VOLUME_BAND_PIXELS ((size_t)1920 * 272)

static const struct technique_descriptor techniques[] = {
    [TECHNIQUE_HYBRID] = {"shading/hybrid.comp", SHADOW_DATA_MOMENT_MAPS, MAX_CASCADES, 0},
    [TECHNIQUE_PSSM] = {"shading/pssm.comp", SHADOW_DATA_DEPTH_MAPS, MAX_CASCADES, 0},
    [TECHNIQUE_VSM] = {"shading/vsm.comp", SHADOW_DATA_MOMENT_MAPS, 1, 0},
    [TECHNIQUE_MAP] = {"shading/map.comp", SHADOW_DATA_DEPTH_MAPS, 1, 0},
    [TECHNIQUE_VOLUME] = {"shading/mask.comp", SHADOW_DATA_VOLUME_MASK, 1, VOLUME_BAND_PIXELS},
    [TECHNIQUE_NONE] = {"shading/none.comp", SHADOW_DATA_NONE, 0, 0},
};

static const struct technique_descriptor exact_hybrid = {"shading/hybrid_exact.comp", SHADOW_DATA_CASTER_GRID,
                                                         MAX_CASCADES, 0};

const struct technique_descriptor *technique_get_descriptor(const struct render_params *params)
{
    bool needs_shadows = !output_is_surface(params->output);
    if (needs_shadows && render_params_has_exact_edges(params))
        return &exact_hybrid;
    return &techniques[needs_shadows ? params->shadow.technique : TECHNIQUE_NONE];
}
