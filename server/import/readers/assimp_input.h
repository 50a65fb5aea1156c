/* Rewrites what Assimp would refuse or ignore, before it parses a file. */
#pragma once

#include "server/import/readers/import_context.h"

struct assimp_input {
    GBytes *plain;
    GBytes *folded; /* see precision_split.h; NULL if float precision is sufficient */
};

/* Call assimp_input_clear afterwards, also on failure. */
bool assimp_input_prepare(enum model_format format, GBytes *bytes, struct assimp_input *input,
                          struct error *error);
void assimp_input_clear(struct assimp_input *input);
