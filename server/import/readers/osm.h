/* Reader for the buildings of OpenStreetMap XML and PBF, with their parts. */
#pragma once

#include "server/import/readers/import_context.h"

bool osm_read_file(struct model_file *file, struct error *error);
