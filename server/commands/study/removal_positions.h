/* Turns the positions of --remove-at into object ids, so that the document that runs names its objects. */
#pragma once

#include "server/client/client.h"

/* Appends to `ids` the id of the building at each of `positions`, an array of [x, z]. `view` selects the
 * scene, and `scene_info` is its scene.info. */
bool removal_positions_resolve(struct client *client, json_t *view, json_t *scene_info, json_t *positions,
                               json_t *ids, struct error *error);
