/* The registered model files, by scene name. */
#pragma once

#include <glib.h>

#include "common/base/error.h"

struct model_paths {
    GPtrArray *names;  /* in registration order */
    GHashTable *paths; /* scene name to absolute path */
};

void model_paths_init(struct model_paths *models);
void model_paths_destroy(struct model_paths *models);

/* True for the name of a built-in or registered scene. */
bool model_paths_is_name_reserved(const struct model_paths *models, const char *name);

/* Blocks. See scene_registry_add_path. */
bool model_paths_add(struct model_paths *models, const char *path, struct error *error);
