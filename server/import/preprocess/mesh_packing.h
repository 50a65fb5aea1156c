/* Converts one mesh's LOD clusters to compressed pages. */
#pragma once

#include "server/import/preprocess/cluster_builder.h"
#include "server/scene/format_writer.h"

struct packed_mesh {
    struct Mesh mesh;       /* without first_page and first_merged_object */
    GArray *pages;          /* struct page_info */
    GPtrArray *blocks;      /* a GBytes for each page */
    GArray *merged_objects; /* struct merged_object */
    bool has_attributes;
};

/* Reorders `clusters`, which must not be empty. Thread-safe. */
struct packed_mesh *packed_mesh_create(GPtrArray *clusters);
/* Writes and frees `packed`. Returns the index of its mesh. */
uint32_t packed_mesh_write(struct packed_mesh *packed, struct format_writer *writer);
