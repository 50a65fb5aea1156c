/* `serve --merge`: a generated scene file with one layer for each model. */
#pragma once

#include "common/base/error.h"

/* Writes the scene file under `data_directory`, at a path that depends only on `models`, so that its prepared
 * files are reused. `models` is NULL-terminated and not empty. Returns the path (free it with g_free), or
 * NULL. */
char *merged_scene_write_file(const char *data_directory, char *const *models, struct error *error);
