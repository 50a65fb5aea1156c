/* Converts the placements in a scene file to another coordinate reference system. */
#pragma once

#include "server/import/readers/import_context.h"

/* Rewrites "position" or "origin", and "turn", of each member of `layers` that is positioned in the area of
 * conversion->source. */
bool manifest_reproject_placements(json_t *layers, const struct crs_conversion *conversion,
                                   struct error *error);
