#include "server/import/readers/citygml.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

citygml_id citygml_hash_id(const char *text)
{
    if (!text)
        return NULL;
    const char *fragment = strrchr(text, '#');
    text = fragment ? fragment + 1 : text;
    return GSIZE_TO_POINTER(XXH3_64bits(text, strlen(text)));
}

bool citygml_read_file(struct model_file *file, struct error *error)
{
    file->frame.up = UP_Z;
    file->frame.unit_assumed = true;
    struct citygml_document document = {
        .file = file,
        .points = g_array_new(FALSE, FALSE, sizeof(double[3])),
        .rings = g_array_new(FALSE, FALSE, sizeof(struct citygml_ring)),
        .items = g_array_new(FALSE, FALSE, sizeof(struct citygml_item)),
        .implicits = g_array_new(FALSE, FALSE, sizeof(struct citygml_implicit)),
        .geometries = g_array_new(FALSE, FALSE, sizeof(struct citygml_geometry)),
        .features = g_array_new(FALSE, FALSE, sizeof(struct citygml_feature)),
        .item_ranges = g_array_new(FALSE, FALSE, sizeof(struct citygml_range)),
        .range_by_id = g_hash_table_new(NULL, NULL),
        .materials = g_array_new(FALSE, FALSE, sizeof(struct citygml_material)),
        .material_targets = g_array_new(FALSE, FALSE, sizeof(struct citygml_material_target)),
        .uvs = g_array_new(FALSE, FALSE, sizeof(float[2])),
        .texture_by_ring = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .strings = g_string_chunk_new(4096),
    };
    bool ok = citygml_parse_document(&document, error) && citygml_build_meshes(&document, error);
    GArray *arrays[] = {document.points,      document.rings,      document.items,
                        document.implicits,   document.geometries, document.features,
                        document.item_ranges, document.materials,  document.material_targets,
                        document.uvs};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_hash_table_unref(document.range_by_id);
    g_hash_table_unref(document.texture_by_ring);
    g_string_chunk_free(document.strings);
    return ok;
}
