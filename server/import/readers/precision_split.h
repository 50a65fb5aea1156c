/* Gets doubles through Assimp, which keeps only floats. A file with large coordinates is imported twice: as
 * it is, which gives their leading digits, and "folded", with the first five digits of each replaced by
 * 00001, which gives the rest. Folding changes no structure, so the two results match vertex for vertex and
 * node for node. */
#pragma once

#include "common/base/model_formats.h"
#include "server/import/readers/import_context.h"

/* Each of these works in place, and tells whether it changed anything. */

bool precision_split_double(void *cursor);

/* The coordinates of COLLADA, or of an FBX in text as text_normalize_whitespace leaves it. */
bool precision_split_text(enum model_format format, char *text, size_t length);

/* The number that the two imports stand for. */
double precision_merge_floats(float plain, float folded);

/* A folded copy of a binary FBX, or NULL if it needs none or cannot be followed. */
GBytes *precision_split_binary_fbx(GBytes *bytes);
