/* Splits the import of a scene file into one import for each of its layers' files, which the registry then
 * runs in parallel and caches separately. common/protocol/importer_protocol.h describes the plan. */
#pragma once

#include "server/import/readers/import_context.h"

/* Sets model->plan, unless every layer is one file and these are small: such a scene file is better read as
 * one model, whose ground is detected over all layers at once. `document` has 1 to SCENE_MAX_LAYERS layers.
 */
bool manifest_plan_create(struct import_context *import, const char *path, json_t *document,
                          struct error *error);

/* Reads the file `path` with the settings options->tile. */
bool manifest_plan_read_tile(struct import_context *import, const char *path, GBytes *bytes,
                             const struct model_read_options *options, struct error *error);

/* Returns a new array of the members of the object `layers`, except `layer`. */
json_t *manifest_list_other_layers(json_t *layers, const json_t *layer);
