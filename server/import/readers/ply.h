/* Reader for PLY, in double precision. */
#pragma once

#include "server/import/readers/import_context.h"

bool ply_read_file(struct model_file *file, struct error *error);
