/* Materials of OBJ, PLY, STL, FBX and COLLADA. These formats specify no color space. Colors are interpreted
 * as sRGB, as CAD tools display them. */
#pragma once

#include "server/import/readers/import_context.h"

struct cad_material {
    const float *color; /* sRGB, or NULL for the default */
    float opacity;
    uint32_t texture, mask; /* from texture_set.h, or NO_INDEX */
    uint32_t wrap_u, wrap_v;
};

#define CAD_DEFAULT_MATERIAL ((struct cad_material){NULL, 1, NO_INDEX, NO_INDEX, WRAP_REPEAT, WRAP_REPEAT})

/* Returns the index in model->materials. The default color is gray, or white with vertex colors. */
uint32_t cad_material_add_to_model(struct import_context *import, struct cad_material source,
                                   bool has_vertex_colors);

/* Packs sRGB components, which are from 0 to 255 if any exceeds 1. Vertex alpha is ignored, because scanners
 * and exporters fill it with zeros or unrelated data. */
uint32_t cad_material_pack_vertex_color(const double color[3]);
