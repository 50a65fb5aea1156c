/* Combines the outdoor levels of a scene's models (see prepared_model.h) into one grid for the renderer. */
#pragma once

#include "server/scene/height_grid.h"
#include "server/scene/scene.h"

/* `metadata` must have its origin and bulk_bounds. Each height is that of a whole cell, relative to
 * metadata->origin, or -FLT_MAX where no model has a level. Returns NULL if none has
 * any. Free the result with g_free. */
struct height_grid *outdoor_level_map_create(const struct scene_model *models, uint32_t model_count,
                                             const struct scene_metadata *metadata);
