#include "server/scene/merged_tiles.h"

#include "common/base/dvec3.h"
#include "server/scene/bounds.h"
#include "server/scene/field_checks.h"

static int compare_preorder(const void *a, const void *b)
{
    const struct merged_tile *first = a, *second = b;
    if (first->first_tile != second->first_tile)
        return first->first_tile < second->first_tile ? -1 : 1;
    return (first->tile_count < second->tile_count) - (first->tile_count > second->tile_count);
}

/* `first_tiles` has the index of each model's first tile, and then the tile count. */
static struct merged_tile create_merged_tile(const struct scene_storage *storage, const uint32_t *first_tiles,
                                             const struct merged_model *source)
{
    const struct scene_model *first =
        &g_array_index(storage->models, struct scene_model, source->first_model);
    const struct scene_model *last = first + source->model_count - 1;
    struct scene_model row = {.model = source->model,
                              .layer = first->layer,
                              .merges_layers = true,
                              .first_object = first->first_object};
    memcpy(row.offset, source->offset, sizeof row.offset);
    struct merged_tile merged = {
        .tile = scene_tile_create(&row, source->model->tiles),
        .lod_error = source->lod_error,
        .first_tile = first_tiles[source->first_model],
        .tile_count =
            first_tiles[source->first_model + source->model_count] - first_tiles[source->first_model],
        .object_count = last->first_object + last->model->object_count - first->first_object,
    };
    merged.bounds = merged.tile.bounds;
    for (uint32_t i = merged.first_tile; i < merged.first_tile + merged.tile_count; i++)
        bounds_merge(&merged.bounds, &g_array_index(storage->tiles, struct scene_tile, i).bounds);
    return merged;
}

bool merged_tiles_create(struct scene_storage *storage, const struct merged_model *models, uint32_t count,
                         struct error *error)
{
    g_autofree uint32_t *first_tiles = g_new0(uint32_t, storage->models->len + 1);
    for (guint i = 0; i < storage->models->len; i++)
        first_tiles[i + 1] =
            first_tiles[i] + g_array_index(storage->models, struct scene_model, i).model->tile_count;
    for (uint32_t i = 0; i < count; i++) {
        struct merged_tile merged = create_merged_tile(storage, first_tiles, &models[i]);
        if (!CHECK_LIMITS(models[i].model, object_index_count, merged.object_count, merged.object_count,
                          error))
            return error_set(error, ERROR_MODEL, "merged model %u: %s", i, error->message);
        prepared_model_retain(models[i].model);
        g_array_append_val(storage->merged_tiles, merged);
    }

    g_array_sort(storage->merged_tiles, compare_preorder);
    struct merged_tile *tiles = (struct merged_tile *)storage->merged_tiles->data;
    for (uint32_t i = 0; i < count; i++)
        while (i + tiles[i].subtree_size < count &&
               tiles[i + tiles[i].subtree_size].first_tile < tiles[i].first_tile + tiles[i].tile_count)
            tiles[i].subtree_size++;
    return true;
}

void merged_tiles_append_scene(struct scene_storage *storage, const struct scene *source,
                               const double offset[3], bool is_added)
{
    for (uint32_t i = 0; i < source->merged_tile_count; i++) {
        struct merged_tile merged = source->merged_tiles[i];
        merged.first_tile += storage->tiles->len;
        merged.bounds = bounds_translate(&merged.bounds, offset);
        merged.tile.bounds = bounds_translate(&merged.tile.bounds, offset);
        dvec3_add_scaled(merged.tile.origin, offset, 1, merged.tile.origin);
        merged.tile.first_object += storage->metadata.object_count;
        merged.tile.layer = is_added ? storage->metadata.layer_count - 1 : merged.tile.layer;
        prepared_model_retain(merged.tile.model);
        g_array_append_val(storage->merged_tiles, merged);
    }
}
