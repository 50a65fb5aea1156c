/* Infers the up axis and the unit of OBJ, PLY and STL, which declare neither. */
#pragma once

#include "server/import/readers/import_context.h"

/* Call it after adding the instances. `comments` is the header text, in which exporters name themselves and
 * sometimes the unit. */
void mesh_frame_infer(struct model_file *file, GBytes *comments);
