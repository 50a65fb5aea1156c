/* An import for inspecting a file. Its geometry, errors and warnings are dropped: those come from the file's
 * own import. */
#pragma once

#include "server/import/readers/import_context.h"

struct scratch_import {
    struct model model;
    struct import_context import;
    struct import_context *parent;
    struct model_file *file; /* owned, or NULL */
};

/* `crs` is the scene's, or empty. */
void scratch_import_begin(struct scratch_import *scratch, struct import_context *parent, const char *crs);
/* Records its sources in the parent. */
void scratch_import_end(struct scratch_import *scratch);

/* Returns the files of `layer_model`, relative to the file `referrer`; none if it is invalid. */
GPtrArray *scratch_import_list_files(struct import_context *parent, const char *referrer,
                                     const char *layer_model);

/* Sets `options` to the fields of `layer` and the defaults of `parent`. Returns whether `layer` is valid. */
bool scratch_import_parse_layer(const struct import_context *parent, json_t *layer,
                                struct layer_options *options);
