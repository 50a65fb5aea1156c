#include "server/render/paging/object_mask.h"

#include "server/scene/scene_objects.h"

static struct object_bits create_bits(const struct scene *scene, const struct object_filter *filter)
{
    return (struct object_bits){.words = scene_create_hidden_bits(scene, filter),
                                .word_count = scene->metadata->object_count / 32 + 1};
}

struct object_mask *object_mask_create(const struct scene *scene, const struct object_filter *filter)
{
    struct object_mask *mask = g_new0(struct object_mask, 1);
    object_filter_copy(&mask->filter, filter);
    mask->hidden = create_bits(scene, filter);
    mask->selected = create_bits(scene, &(struct object_filter){.hidden = filter->selected});
    mask->unmerged_bits = scene_create_hidden_bits(scene, &(struct object_filter){.hidden = filter->hidden});
    mask->lod_limits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return mask;
}

void object_mask_destroy(struct object_mask *mask, struct page_cache *cache)
{
    gpu_pool_release_block(&cache->pools[POOL_TEXELS], &mask->hidden.block);
    gpu_pool_release_block(&cache->pools[POOL_TEXELS], &mask->selected.block);
    g_free(mask->hidden.words);
    g_free(mask->selected.words);
    g_free(mask->unmerged_bits);
    g_hash_table_destroy(mask->lod_limits);
    object_filter_clear(&mask->filter);
    g_free(mask);
}

bool object_mask_matches_filter(const struct object_mask *mask, const struct object_filter *filter)
{
    return object_filter_hides_same(&mask->filter, filter) &&
           object_filter_hides_same(&(struct object_filter){.hidden = mask->filter.selected},
                                    &(struct object_filter){.hidden = filter->selected});
}

/* An instance that is itself an object is hidden as a whole. */
static bool has_mesh_objects(const struct prepared_model *model, const struct instance_run *run)
{
    for (uint32_t i = 0; i < run->instance_count; i++)
        if (model->instances[run->first_instance + i].object == NO_INDEX)
            return true;
    return false;
}

const float *object_mask_get_lod_limits(struct object_mask *mask, const struct scene_tile *source,
                                        const struct gpu_tile *tile)
{
    if (!mask || !mask->unmerged_bits)
        return NULL;
    float *limits = g_hash_table_lookup(mask->lod_limits, source);
    if (limits)
        return limits;
    limits = g_new(float, tile->run_count);
    for (uint32_t i = 0; i < tile->run_count; i++)
        limits[i] = has_mesh_objects(source->model, &tile->runs[i])
                        ? scene_tile_get_lod_limit(source, tile->runs[i].mesh, mask->unmerged_bits)
                        : G_MAXFLOAT;
    g_hash_table_insert(mask->lod_limits, (void *)source, limits);
    return limits;
}
