/* Combines the ground that was detected in each model of a scene. */
#pragma once

#include "server/scene/scene.h"

/* Sets has_ground, ground_height and caster_height in `metadata`, whose bulk_bounds must be set. */
void ground_summary_combine_models(const struct scene_model *models, uint32_t model_count,
                                   struct scene_metadata *metadata);
