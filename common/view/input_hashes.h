/* The protocol's `input_hashes`: an object that maps a label for each scene and weather file that a result
 * was computed from to the hash of its content. Results that have different hashes under one label come from
 * different versions of that input. */
#pragma once

#include "common/view/scene_metadata.h"
#include "common/view/view.h"

/* Returns a new object with the scene of `view`, the scenes of its added layers, and the weather of the
 * directions that are attached for it and its comparison. `metadata` must belong to the view's scene key. */
json_t *input_hashes_create(const struct view *view, const struct scene_metadata *metadata);
void input_hashes_add_weather(json_t *hashes, const char *name, const char *hash);
bool input_hashes_is_weather_label(const char *label);

/* Borrows the first label that both objects have with different hashes, or returns NULL. Accepts NULL. */
const char *input_hashes_find_conflict(json_t *hashes, json_t *other_hashes);
