/* Converts a model to the prepared format, in parallel. The output is deterministic. */
#pragma once

#include <stdio.h>

#include "server/import/model/model.h"

struct preprocess_options {
    int64_t read_start_time; /* g_get_real_time before the model's sources were opened */
    /* Optional. May be called concurrently from any thread. `fraction` is 0 to 1. */
    void (*progress)(const char *stage, double fraction);
};

/* Writes the prepared model to the empty `file` and flushes it. `options` may be NULL. It cuts meshes and
 * renumbers objects, so afterwards `model` may only be destroyed. */
bool preprocess_model(struct model *model, FILE *file, const struct preprocess_options *options,
                      struct error *error);
