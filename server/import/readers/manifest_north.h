/* Makes the layers of a scene file agree on true north. */
#pragma once

#include "server/import/readers/import_context.h"

/* Adds to the "turn" of each layer of `document` whose file states another north than the scene's. Completes
 * its "site" if north does not come from the first layer that has a site. `crs` is the scene's, or empty.
 * Invalid layers are skipped, because their own import reports them. */
void manifest_north_align_layers(struct import_context *import, const char *path, json_t *document,
                                 const char *crs);
