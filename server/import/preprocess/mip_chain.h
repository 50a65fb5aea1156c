/* A texture's mip chain, preceded by a 1-bit alpha mask if it is alpha-tested (MATERIAL_HAS_ALPHA_MASK). */
#pragma once

#include "server/import/model/model.h"

struct mip_chain {
    const struct model_texture *texture;
    float alpha_cutoff; /* if above 0, every level preserves the coverage at this cutoff */
    size_t offset;      /* in the model's stream of texels */
    uint32_t *texels;   /* output; mip_chain_count_texels elements */
};

size_t mip_chain_count_texels(const struct mip_chain *chain);
/* Sets the material's width, height, mip_count and first_texel. */
void mip_chain_describe_material(const struct mip_chain *chain, struct Material *material);
void mip_chain_generate(const struct mip_chain *chain);
