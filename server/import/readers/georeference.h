/* Converts a model file from its own coordinates to world space: the up axis, the unit, the coordinate
 * reference system (CRS) and the base of its heights. */
#pragma once

#include "server/import/readers/import_context.h"

/* Transforms the instances and the origin, derives the site, and completes the report. Reprojects into
 * model->crs, and sets that if it is empty. */
bool georeference_convert_to_world(struct model_file *file, struct error *error);
