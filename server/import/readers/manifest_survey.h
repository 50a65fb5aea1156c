/* Each tile that stands on the terrain needs the pivots and extents of whole layers. They are measured once,
 * for the plan, so that the import time is linear in the file count. */
#pragma once

#include "server/import/readers/import_context.h"

/* Adds "layer_survey" and "other_surveys" to `tile`, the settings of the files `paths`, if they use the
 * terrain. `layers` are those of the scene file at `manifest_path`. */
void manifest_survey_add_to_tile(struct import_context *import, const char *manifest_path, json_t *layers,
                                 GPtrArray *paths, json_t *tile);
