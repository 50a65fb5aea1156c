/* The prepared file: compressed blocks, then the tables, then a footer. A block is a geometry page, or
 * PAGE_MAX_BYTES of the stream of texels or of object details, as an LZ4 block or a Zstandard frame. It is a
 * cache in native byte order, so a file of any other version is rebuilt. */
#pragma once

#include "server/scene/prepared_model.h"

#define FORMAT_MAGIC "shadecast model"
#define FORMAT_VERSION 9
#define FORMAT_ALIGNMENT 16 /* of each table, from the start of the first */
#define FORMAT_MAX_TABLE_COUNT INT32_MAX
#define OBJECT_ATTRIBUTES_MAX_BYTES 65536

enum format_table {
    TABLE_SUMMARY,        /* one struct model_summary */
    TABLE_LAYERS,         /* struct model_layer */
    TABLE_TILES,          /* struct model_tile */
    TABLE_MESHES,         /* struct Mesh */
    TABLE_INSTANCES,      /* struct Instance */
    TABLE_PAGES,          /* struct page_info */
    TABLE_MATERIALS,      /* struct Material */
    TABLE_MERGED_OBJECTS, /* struct merged_object */
    TABLE_OBJECTS,        /* struct object_record */
    TABLE_OBJECT_IDS,     /* char */
    TABLE_WALL_BASES,     /* struct wall_base */
    TABLE_TRUNK_BASES,    /* struct wall_base */
    TABLE_BUILT_MASK,     /* uint8_t */
    TABLE_OUTDOOR_LEVELS, /* float */
    TABLE_PAGE_BLOCKS,    /* struct format_block */
    TABLE_TEXEL_BLOCKS,   /* struct format_block */
    TABLE_DETAIL_BLOCKS,  /* struct format_block */
    TABLE_MANIFEST,       /* char */
    TABLE_REPORT,         /* char; the content hash covers the tables before this one */
    TABLE_FINGERPRINTS,   /* char; see file_fingerprint.h */
    TABLE_COUNT
};

struct format_block {
    uint64_t offset;
    uint32_t size;     /* compressed */
    uint32_t checksum; /* of the compressed bytes */
};

/* In the stream of object details, each of these is followed by the object's attributes, without a NUL. */
struct format_object_details {
    struct bounds bounds;
};

struct format_footer {
    uint64_t counts[TABLE_COUNT];
    uint64_t tables_offset;
    uint64_t texel_count, detail_bytes;
    uint64_t checksum; /* from the first table up to this field */
    uint64_t version;
    char magic[16];
};

/* The tables of a file, in memory. */
struct format_tables {
    const struct format_footer *footer;
    const void *records[TABLE_COUNT];
};

extern const size_t format_record_bytes[TABLE_COUNT];
extern const char *const format_record_names[TABLE_COUNT]; /* singular, for error messages */

/* Returns the offset of `table` from the first table; that of TABLE_COUNT is the footer's. Each count must be
 * at most FORMAT_MAX_TABLE_COUNT. */
size_t format_get_table_offset(const struct format_footer *footer, enum format_table table);

/* See prepared_model.object_index_count. */
uint32_t format_count_object_indices(const struct format_tables *tables);

/* `tables` points to the first table. */
uint64_t format_compute_checksum(const void *tables, const struct format_footer *footer);
uint32_t format_compute_block_checksum(const void *bytes, size_t size);
/* Writes a 128-bit hash in hexadecimal. */
void format_compute_hash(const void *bytes, size_t size, char hash[33]);
