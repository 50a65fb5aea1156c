/* Edge collapse on a plane leaves zero-area slivers, which fold over and grow at later levels. Flipping the
 * edge between a sliver and its neighbor gives two well-shaped triangles. */
#pragma once

#include <stdint.h>

#include "server/import/preprocess/aabb.h"

struct sliver_removal_params {
    uint32_t *indices; /* three per triangle; modified in place */
    size_t index_count;
    const void *vertices; /* each starts with a vec3s */
    size_t vertex_count, stride;
    float tolerance; /* maximum surface displacement of one flip */
};

void sliver_removal_flip_edges(const struct sliver_removal_params *params);
