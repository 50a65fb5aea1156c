/* The table of occlusion bit masks that shaders/shadows/exact_edges.glsl reads. No GL calls. */
#pragma once

#include <stdint.h>

#include "common/gpu/pass_layout.h"

/* Each bit is one of 64 points on the unit disc. An entry has the points p with dot(n, p) + offset >= 0, for
 * a unit normal n with n.y >= 0. The first index is linear in n.x / (|n.x| + n.y), and the second in the
 * offset, both from -1 to 1. */
void disc_masks_compute(uint64_t masks[DISC_MASK_ANGLES][DISC_MASK_OFFSETS]);
