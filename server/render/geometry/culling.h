/* LOD selection and cluster culling, for the camera and for the cascades. */
#pragma once

#include "server/render/geometry/page_list.h"

struct culler {
    struct page_lists pages;
    struct gl_buffer visible_clusters;
};

void culler_init(struct culler *culler);
/* Also accepts a zeroed culler. */
void culler_destroy(struct culler *culler);

/* `variant` may contain VARIANT_CASTERS and VARIANT_ORDERED. */
bool culler_reserve(struct culler *culler, struct pass_context *context, unsigned variant,
                    unsigned view_count, struct error *error);

/* Fills and binds `visible_clusters`, testing against the bound depth pyramid. `cull_variant` is
 * VARIANT_ORDERED or 0. */
void culler_cull_clusters(struct culler *culler, struct pass_context *context, unsigned phase,
                          unsigned cull_variant, unsigned view_count);
