/* Groups the files of a layer into a quadtree, whose nodes are merged models that replace their children in
 * the distance. The quadtree's cells are fixed in the world, so a changed file changes only its own
 * ancestors. Blocks. */
#pragma once

#include "server/registry/model_set.h"
#include "server/scene/scene_builder.h"

/* Sorts the rows (struct scene_model) from `first_row` in Z-order, and appends a struct merged_model to
 * `merged` for each node. A node that must be imported first is added to `set->missing`; its ancestors follow
 * in a later call. `source` is the scene's. */
void merge_tree_build(GArray *rows, guint first_row, const struct scene_source *source, struct model_set *set,
                      GArray *merged);
