/* Extrudes building footprints into prisms. */
#pragma once

#include "server/import/readers/surface_list.h"

struct extrusion {
    double bottom, top; /* in the file's vertical unit */
    uint32_t object;
};

/* Adds a closed prism with outward faces for each polygon of `range`, whose own heights are ignored. */
bool extrusion_add_prisms(struct surface_builder *builder, const struct surface_list *footprints,
                          struct surface_range range, struct extrusion extrusion, struct error *error);
