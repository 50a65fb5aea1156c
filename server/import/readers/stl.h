/* Reader for STL, in double precision. */
#pragma once

#include "server/import/readers/import_context.h"

bool stl_read_file(struct model_file *file, struct error *error);
