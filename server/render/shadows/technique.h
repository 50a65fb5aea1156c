/* The table of shadow techniques. */
#pragma once

#include <stddef.h>

#include "common/view/render_params.h"

/* What the shadow stage renders for a technique's shader to sample. */
enum shadow_data {
    SHADOW_DATA_NONE,
    SHADOW_DATA_DEPTH_MAPS,
    SHADOW_DATA_MOMENT_MAPS,
    SHADOW_DATA_CASTER_GRID, /* includes the moment maps */
    SHADOW_DATA_VOLUME_MASK
};

struct technique_descriptor {
    const char *shader; /* the shading kernel with this technique's sun visibility function */
    enum shadow_data data;
    int max_cascades;       /* upper limit for shadow.cascades */
    size_t max_band_pixels; /* per slice; 0 for the renderer's default */
};

/* A depth image needs no shadows, so it gets TECHNIQUE_NONE. */
const struct technique_descriptor *technique_get_descriptor(const struct render_params *params);
