/* What a scene owns. Private to server/scene. */
#pragma once

#include <glib.h>

#include "common/view/scene_key.h"
#include "server/scene/object_id_table.h"

struct scene_storage {
    struct scene scene;
    struct scene_metadata metadata;
    GArray *models;       /* struct scene_model, each retained */
    GArray *tiles;        /* struct scene_tile */
    GArray *merged_tiles; /* struct merged_tile, each with its model retained */
    char *report;
    /* A scene with added layers borrows these two from its base, unless added trees give it its own relief.
     */
    struct ground_relief *ground_relief;
    struct height_grid *outdoor_levels;
    /* A scene with added layers has `parts`, and finds ids in their tables. Any other has `id_table` and
     * `copies`. */
    struct object_id_table *id_table;
    GHashTable *copies; /* see object_copies.h */
    const struct scene *parts[1 + SCENE_KEY_MAX_ADDED_LAYERS];
    uint32_t part_count;
};

/* Converts from the metadata, because a struct scene may be copied. */
static inline struct scene_storage *scene_storage_from_metadata(const struct scene_metadata *metadata)
{
    return (void *)((char *)metadata - offsetof(struct scene_storage, metadata));
}
