/* Transforms a model file's geometry from one coordinate reference system to another. */
#pragma once

#include "server/import/readers/crs.h"

/* The instances and origin of `file` are in the units of `source`, with Z up. Afterwards they are in meters
 * on the grid of `target`, with Z up and `height_offset` meters added. */
bool reprojection_transform_file(struct model_file *file, const struct crs *source, const struct crs *target,
                                 double height_offset, struct error *error);
