/* Finds panels: components that form an opaque surface together with their neighbors, such as bricks, the
 * panels of a curtain wall, or the triangles of a mesh that is not welded. A proxy that has only the area or
 * the volume of some panels would open holes in that surface, so their proxy encloses them. */
#pragma once

#include "server/import/preprocess/connected_components.h"

/* Sets is_panel of those `components` that `indices` lists. If the mesh `has_dense_instances`, a thin
 * component that spans it counts as a panel, because its neighbors are other instances. */
void panels_detect(struct mesh_component *components, const uint32_t *indices, uint32_t count,
                   const struct Material *materials, bool has_dense_instances);
