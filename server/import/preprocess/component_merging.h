/* Simplifies aggregates of small components, which edge collapse could only remove. Neighboring volumetric
 * components become one octahedron, panels become one box, and neighboring cards become one card scaled to
 * their total area. */
#pragma once

#include "server/import/preprocess/connected_components.h"

/* `mesh` and the result are normalized. The result is empty unless mergeable components make up most of
 * `mesh`. `is_fallback` means that edge collapse produced no result. `min_error` receives a lower bound on
 * the error of a nonempty result. Appends to `merged_objects` (uint32_t, with duplicates) each object that is
 * merged with another. */
struct indexed_mesh components_merge(const struct indexed_mesh *mesh, const struct mesh_component *components,
                                     uint32_t target_triangle_count, bool is_fallback, float *min_error,
                                     GArray *merged_objects);

/* Appends the objects of `group` to `merged_objects`, unless it has only one. */
void components_list_merged_objects(GArray *merged_objects, const struct indexed_mesh *group);
