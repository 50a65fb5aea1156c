/* model_read_file for a file that is already in memory. */
#pragma once

#include "server/import/model/model.h"

/* `path` determines the format and the base directory of referenced files. If `bytes` is NULL, `path` is
 * opened. */
bool model_read_bytes(struct model *model, const char *path, GBytes *bytes,
                      const struct model_read_options *options, struct error *error);
