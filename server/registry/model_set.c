#include "server/registry/model_set.h"

#include <unistd.h>

void model_set_init(struct model_set *set, const struct disk_cache *cache, GHashTable *previous)
{
    *set = (struct model_set){
        .cache = cache,
        .previous = previous,
        .models =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)prepared_model_release),
        .missing = g_ptr_array_new_with_free_func((GDestroyNotify)import_request_free),
        .missing_paths = g_hash_table_new(g_str_hash, g_str_equal),
    };
}

void model_set_destroy(struct model_set *set)
{
    g_hash_table_unref(set->missing_paths);
    g_ptr_array_unref(set->missing);
    g_hash_table_unref(set->models);
}

const struct prepared_model *model_set_find_model(struct model_set *set, const struct scene_source *source)
{
    g_autofree char *path = disk_cache_get_path(set->cache, source);
    const struct prepared_model *model = g_hash_table_lookup(set->models, path);
    if (model || g_hash_table_contains(set->missing_paths, path))
        return model;

    /* Opening a file does not read its pages, so damage that a read has found must bypass the cache. A
     * deleted file is not reused, so that its disk space is freed. */
    const struct prepared_model *previous = set->previous ? g_hash_table_lookup(set->previous, path) : NULL;
    enum prepared_file_state state =
        previous ? prepared_model_get_file_state(previous) : PREPARED_FILE_DELETED;
    if (state == PREPARED_FILE_INTACT && prepared_model_is_up_to_date(previous))
        model = prepared_model_retain(previous);
    else if (state != PREPARED_FILE_DAMAGED)
        model = disk_cache_open_model(path);

    if (model) {
        g_hash_table_insert(set->models, g_steal_pointer(&path), (void *)model);
        return model;
    }
    struct import_request *request = import_request_create(set->cache, source, path);
    g_ptr_array_add(set->missing, request);
    g_hash_table_add(set->missing_paths, request->cache_path);
    return NULL;
}

void model_set_clear_missing(struct model_set *set)
{
    g_hash_table_remove_all(set->missing_paths);
    g_ptr_array_set_size(set->missing, 0);
}

static gboolean unlink_if_damaged(void *path, void *model, G_GNUC_UNUSED void *unused)
{
    return prepared_model_get_file_state(model) == PREPARED_FILE_DAMAGED && unlink(path) == 0;
}

bool model_set_remove_damaged(struct model_set *set)
{
    return g_hash_table_foreach_remove(set->models, unlink_if_damaged, NULL) > 0;
}

static gboolean is_stale(G_GNUC_UNUSED void *path, void *model, G_GNUC_UNUSED void *unused)
{
    return !prepared_model_is_up_to_date(model);
}

bool model_set_is_previous_current(const struct model_set *set, const struct scene_source *source)
{
    g_autofree char *path = disk_cache_get_path(set->cache, source);
    return set->previous && g_hash_table_contains(set->previous, path) &&
           !g_hash_table_find(set->previous, is_stale, NULL);
}
