/* NAME.scene.json: models combined as named layers, and the site. docs/models.md describes the format. */
#pragma once

#include "server/import/readers/import_context.h"

/* The up axis and unit in `options` are the defaults for layers that specify none. */
bool scene_manifest_read(struct import_context *import, const char *path, GBytes *bytes,
                         const struct model_read_options *options, struct error *error);
