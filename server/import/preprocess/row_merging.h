/* Rows that are each narrower than the LOD error can still cover much of an image, as those of a solar farm
 * or a vineyard do. */
#pragma once

#include "server/import/preprocess/aabb.h"

#include <stdint.h>

/* One or more neighboring components. */
struct aggregate_extent {
    struct aabb box;
    float width;
};

/* Raises the width of each long aggregate to that of it and its neighboring rows, packed side by side. */
void rows_merge_widths(struct aggregate_extent *aggregates, uint32_t count);
