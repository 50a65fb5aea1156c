/* SketchUp exports each face twice, with the materials of its two sides. Every face is drawn from both sides
 * here, so the copies would flicker. */
#pragma once

#include "server/import/readers/import_context.h"

/* Removes each triangle that repeats one of the same node. The side with a texture is kept, or
 * else the first. */
void back_faces_remove_all(struct model_file *file);
