#include "server/render/paging/gpu_scene.h"

#include "server/scene/ground_relief.h"

#define MAX_OBJECT_MASKS 16

static void release_model(void *model)
{
    gpu_model_release(model);
}

static struct gpu_model *get_model(struct gpu_scene *scene, const struct prepared_model *source)
{
    struct gpu_model *model = g_hash_table_lookup(scene->models, source);
    if (!model) {
        model = gpu_model_acquire(scene->cache, source);
        g_hash_table_insert(scene->models, (void *)source, model);
    }
    return model;
}

struct gpu_scene *gpu_scene_create(struct page_cache *cache, const struct scene *source)
{
    struct gpu_scene *scene = g_new(struct gpu_scene, 1);
    *scene = (struct gpu_scene){.scene = source,
                                .cache = cache,
                                .models = g_hash_table_new_full(NULL, NULL, NULL, release_model),
                                .tiles = g_hash_table_new(NULL, NULL)};
    for (uint32_t i = 0; i < source->model_count; i++)
        scene->variant |= get_model(scene, source->models[i].model)->variant;
    for (uint32_t i = 0; i < source->merged_tile_count; i++)
        scene->variant |= get_model(scene, source->merged_tiles[i].tile.model)->variant;
    return scene;
}

void gpu_scene_destroy(struct gpu_scene *scene)
{
    while (scene->object_masks.length)
        object_mask_destroy(g_queue_pop_head(&scene->object_masks), scene->cache);
    gl_texture_free(&scene->ground_relief);
    gl_texture_free(&scene->outdoor_levels);
    g_hash_table_destroy(scene->tiles);
    g_hash_table_destroy(scene->models);
    if (g_hash_table_size(scene->cache->models) == 0)
        page_cache_clear(scene->cache);
    g_free(scene);
}

static bool upload_grid(struct gl_texture *texture, const struct height_grid *grid, struct error *error)
{
    if (!grid || texture->name)
        return true;
    struct gl_texture_shape shape = {GL_R32F, grid->column_count, grid->row_count, 0, 1};
    if (!gl_texture_reserve(texture, shape, error))
        return false;
    glTextureSubImage2D(texture->name, 0, 0, 0, shape.width, shape.height, GL_RED, GL_FLOAT, grid->heights);
    return true;
}

bool gpu_scene_upload_ground_grids(struct gpu_scene *scene, struct error *error)
{
    const struct scene_metadata *metadata = scene->scene->metadata;
    return upload_grid(&scene->ground_relief, metadata->ground_relief ? metadata->ground_relief->grid : NULL,
                       error) &&
           upload_grid(&scene->outdoor_levels, metadata->outdoor_levels, error);
}

struct gpu_tile *gpu_scene_get_tile(struct gpu_scene *scene, const struct scene_tile *source)
{
    struct gpu_tile *tile = g_hash_table_lookup(scene->tiles, source);
    if (!tile) {
        tile = gpu_model_get_tile(get_model(scene, source->model), source);
        g_hash_table_insert(scene->tiles, (void *)source, tile);
    }
    return tile;
}

struct object_mask *gpu_scene_get_object_mask(struct gpu_scene *scene, const struct object_filter *filter)
{
    if (!object_filter_hides_any(filter) && filter->selected.count == 0)
        return NULL;
    GQueue *masks = &scene->object_masks;
    GList *link = masks->head;
    while (link && !object_mask_matches_filter(link->data, filter))
        link = link->next;
    if (link) {
        g_queue_unlink(masks, link);
        g_queue_push_head_link(masks, link);
    } else {
        g_queue_push_head(masks, object_mask_create(scene->scene, filter));
        if (masks->length > MAX_OBJECT_MASKS)
            object_mask_destroy(g_queue_pop_tail(masks), scene->cache);
    }
    return g_queue_peek_head(masks);
}
