#include "server/scene/format.h"

#include <glib.h>
#include <xxhash.h>

#define FORMAT_TABLES(X)                                                                                     \
    X(TABLE_SUMMARY, struct model_summary, "summary")                                                        \
    X(TABLE_LAYERS, struct model_layer, "layer")                                                             \
    X(TABLE_TILES, struct model_tile, "tile")                                                                \
    X(TABLE_MESHES, struct Mesh, "mesh")                                                                     \
    X(TABLE_INSTANCES, struct Instance, "instance")                                                          \
    X(TABLE_PAGES, struct page_info, "page")                                                                 \
    X(TABLE_MATERIALS, struct Material, "material")                                                          \
    X(TABLE_MERGED_OBJECTS, struct merged_object, "merged object")                                           \
    X(TABLE_OBJECTS, struct object_record, "object")                                                         \
    X(TABLE_OBJECT_IDS, char, "object id byte")                                                              \
    X(TABLE_WALL_BASES, struct wall_base, "wall base")                                                       \
    X(TABLE_TRUNK_BASES, struct wall_base, "trunk base")                                                     \
    X(TABLE_BUILT_MASK, uint8_t, "built mask byte")                                                          \
    X(TABLE_OUTDOOR_LEVELS, float, "outdoor level")                                                          \
    X(TABLE_PAGE_BLOCKS, struct format_block, "page block")                                                  \
    X(TABLE_TEXEL_BLOCKS, struct format_block, "texel block")                                                \
    X(TABLE_DETAIL_BLOCKS, struct format_block, "object detail block")                                       \
    X(TABLE_MANIFEST, char, "manifest byte")                                                                 \
    X(TABLE_REPORT, char, "report byte")                                                                     \
    X(TABLE_FINGERPRINTS, char, "fingerprint byte")

#define RECORD_BYTES(table, type, name) [table] = sizeof(type),
const size_t format_record_bytes[TABLE_COUNT] = {FORMAT_TABLES(RECORD_BYTES)};

#define RECORD_NAME(table, type, name) [table] = (name),
const char *const format_record_names[TABLE_COUNT] = {FORMAT_TABLES(RECORD_NAME)};

size_t format_get_table_offset(const struct format_footer *footer, enum format_table table)
{
    size_t offset = 0;
    for (size_t i = 0; i < table; i++)
        offset += (footer->counts[i] * format_record_bytes[i] + FORMAT_ALIGNMENT - 1) / FORMAT_ALIGNMENT *
                  FORMAT_ALIGNMENT;
    return offset;
}

uint32_t format_count_object_indices(const struct format_tables *tables)
{
    const struct model_summary *summary = tables->records[TABLE_SUMMARY];
    return summary->merged_object_count > 0 ? summary->merged_object_count
                                            : (uint32_t)tables->footer->counts[TABLE_OBJECTS];
}

uint64_t format_compute_checksum(const void *tables, const struct format_footer *footer)
{
    return XXH3_64bits_withSeed(tables, format_get_table_offset(footer, TABLE_COUNT),
                                XXH3_64bits(footer, offsetof(struct format_footer, checksum)));
}

uint32_t format_compute_block_checksum(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size);
}

void format_compute_hash(const void *bytes, size_t size, char hash[33])
{
    XXH128_hash_t digest = XXH3_128bits(bytes, size);
    g_snprintf(hash, 33, "%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", digest.high64, digest.low64);
}
