/* Reader for building footprints and multipatch models in the vector formats of GDAL. */
#pragma once

#include "server/import/readers/import_context.h"

bool footprints_read_file(struct model_file *file, struct error *error);
/* Whether the name of a table or a file suggests buildings. */
bool footprints_is_building_name(const char *name);
