/* Keeps stray triangles from moving a file's center, from which its site and its reference system follow. */
#pragma once

#include "server/import/readers/import_context.h"

/* Shrinks file->box to the bulk of the file's triangles, if outliers make it many times wider. The file has z
 * up. */
void file_outliers_exclude_from_box(struct model_file *file);
