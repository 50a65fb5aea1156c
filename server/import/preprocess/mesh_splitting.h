/* Cuts meshes that cannot be tiled whole: very large ones, and those with outliers. */
#pragma once

#include "server/import/preprocess/model_bounds.h"

/* Replaces each such mesh that has one instance with several meshes and instances. Returns whether any was
 * cut, which makes `mesh_bounds` obsolete. */
bool mesh_splitting_split_meshes(struct model *model, const struct mesh_bounds *mesh_bounds);
