/* Builds a scene's forest of merged tiles. Private to server/scene. */
#pragma once

#include "server/scene/scene_builder.h"
#include "server/scene/scene_storage.h"

/* `storage` has all its models and tiles, and no merged tiles yet. Fails if a merged model's object count is
 * not that of the models it replaces. */
bool merged_tiles_create(struct scene_storage *storage, const struct merged_model *models, uint32_t count,
                         struct error *error);

/* Copies the merged tiles of `source`, before its tiles and objects are appended to `storage`. If `is_added`,
 * they move to the last layer. */
void merged_tiles_append_scene(struct scene_storage *storage, const struct scene *source,
                               const double offset[3], bool is_added);
