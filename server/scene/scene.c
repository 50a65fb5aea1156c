#include "server/scene/scene.h"

#include "common/base/dvec3.h"
#include "server/scene/bounds.h"
#include "server/scene/ground_relief.h"
#include "server/scene/scene_storage.h"

void scene_close(struct scene *scene)
{
    if (!scene)
        return;
    struct scene_storage *storage = scene_storage_from_metadata(scene->metadata);
    g_clear_pointer(&storage->id_table, object_id_table_destroy);
    g_clear_pointer(&storage->copies, g_hash_table_destroy);
    for (guint i = 0; i < storage->models->len; i++)
        prepared_model_release(g_array_index(storage->models, struct scene_model, i).model);
    for (guint i = 0; i < storage->merged_tiles->len; i++)
        prepared_model_release(g_array_index(storage->merged_tiles, struct merged_tile, i).tile.model);
    g_array_unref(storage->merged_tiles);
    g_array_unref(storage->models);
    g_array_unref(storage->tiles);
    ground_relief_free(storage->ground_relief);
    g_free(storage->outdoor_levels);
    g_free(storage->report);
    g_free(storage);
}

const struct scene_model *scene_find_object_model(const struct scene *scene, uint32_t index)
{
    uint32_t low = 0;
    for (uint32_t end = scene->model_count; end - low > 1;) {
        uint32_t middle = low + (end - low) / 2;
        if (scene->models[middle].first_object <= index)
            low = middle;
        else
            end = middle;
    }
    return &scene->models[low];
}

struct scene_tile scene_tile_create(const struct scene_model *row, const struct model_tile *source)
{
    struct scene_tile tile = {.model = row->model,
                              .bounds = bounds_translate(&source->bounds, row->offset),
                              .first_instance = source->first_instance,
                              .instance_count = source->instance_count,
                              .layer = row->layer + (row->merges_layers ? 0 : source->layer),
                              .first_object = row->first_object};
    dvec3_add_scaled(source->origin, row->offset, 1, tile.origin);
    return tile;
}
