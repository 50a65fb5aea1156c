/* Builds the scene's material and texel sections. A cluster has one material, so identical materials are
 * merged, and large numbers of solid-color materials are converted to vertex colors. */
#pragma once

#include "server/import/model/model.h"
#include "server/scene/format_writer.h"

/* Maps a model material to a scene material. */
struct material_mapping {
    uint32_t material;
    bool textured;
    bool tinted; /* the material's color must be multiplied into the vertex colors */
};

/* Adds materials and texels to `writer`. Returns one mapping per model material; free with g_free. */
struct material_mapping *material_table_pack(const struct model *model, struct format_writer *writer);
