/* The renderer has no alpha blending, so each translucent material becomes opaque, alpha-tested or glass. */
#pragma once

#include "server/import/model/model.h"

/* Set by a reader on a material that requests blending. Cleared before model_read_file returns. */
#define MATERIAL_BLENDED 0x80000000U

#define GLASS_MAX_OPACITY 0.6F

/* Resolves each material's flags from the alpha ranges of its color, decoded texture and vertex colors. */
void alpha_mode_resolve_all(struct model *model);
