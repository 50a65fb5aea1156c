/* Computes each component's cull error: the LOD error above which it is not drawn.
 *
 * For a detail on a much larger host of the same material and color (a ledge on a wall), this is its
 * protrusion from the host. For any other component it is its width, or the width of the aggregate that it
 * forms with neighbors of the same scale (the leaves of a tree). */
#pragma once

#include "server/import/preprocess/connected_components.h"

/* Sets each component's cull_error, kind, is_volumetric and is_panel. If `instanced`, the largest components
 * get a higher cull_error, at least `aggregate_error`, because many instances together remain visible. */
void small_feature_culling_assign_errors(GArray *components, const struct Material *materials, bool instanced,
                                         float aggregate_error);
