/* Applies the command's options to a study document. */
#pragma once

#include "server/commands/study/study_options.h"

/* Sets every field but those that name files. The proposal's `scene` is set to the value of --proposal. */
bool study_apply_options(json_t *document, const struct study_options *options, struct error *error);

/* Appends an [x, z] in world space for each --remove-at. */
bool study_parse_removal_positions(json_t *positions, const struct study_options *options,
                                   struct error *error);

/* Borrows the member `name` of `parent`, which is set to a new object or array if it is absent or null. */
json_t *document_get_object(json_t *parent, const char *name);
json_t *document_get_array(json_t *parent, const char *name);
