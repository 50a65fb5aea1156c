#include "server/registry/scene_registry.h"

#include "common/base/builtin_scenes.h"
#include "server/registry/entry_table.h"
#include "server/registry/model_paths.h"
#include "server/registry/scene_loader.h"

struct scene_registry {
    uv_loop_t *loop;
    char *data_directory;
    struct model_paths model_paths;
    struct scene_loader *loader;
    struct entry_table *entries;
    GQueue listing_requests;
    guint preload_index; /* of the next name in model_paths */
};

struct scene_registry *scene_registry_create(uv_loop_t *loop, const struct scene_registry_options *options,
                                             struct error *error)
{
    struct importer_options importer = {.program = options->importer,
                                        .memory_bytes = options->import_memory_bytes,
                                        .timeout_seconds = options->import_seconds,
                                        .suppress_error_log = options->suppress_error_log};
    struct scene_loader *loader =
        scene_loader_create(loop, options->data_directory, options->cache_bytes, &importer, error);
    if (!loader)
        return NULL;

    struct scene_registry *registry = g_new(struct scene_registry, 1);
    *registry = (struct scene_registry){
        .loop = loop, .data_directory = g_strdup(options->data_directory), .loader = loader};
    model_paths_init(&registry->model_paths);
    registry->entries = entry_table_create(loop, loader, &registry->model_paths);
    return registry;
}

void scene_registry_close(struct scene_registry *registry)
{
    while (!g_queue_is_empty(&registry->listing_requests))
        scene_request_cancel(g_queue_peek_head(&registry->listing_requests));
    entry_table_destroy(registry->entries);
    scene_loader_destroy(registry->loader);
    model_paths_destroy(&registry->model_paths);
    g_free(registry->data_directory);
    g_free(registry);
}

bool scene_registry_add_path(struct scene_registry *registry, const char *path, struct error *error)
{
    return model_paths_add(&registry->model_paths, path, error);
}

const char *scene_registry_get_default_name(const struct scene_registry *registry)
{
    const GPtrArray *names = registry->model_paths.names;
    return names->len > 0 ? names->pdata[0] : DEFAULT_SCENE;
}

bool scene_registry_is_name_reserved(const struct scene_registry *registry, const char *name)
{
    return model_paths_is_name_reserved(&registry->model_paths, name);
}

static void on_preloaded(void *registry, const struct scene *scene, G_GNUC_UNUSED const struct error *error)
{
    g_clear_pointer(&scene, scene_ref_release);
    scene_registry_preload_scenes(registry);
}

/* Loads one scene at a time, which leaves an importer slot free for client requests. */
void scene_registry_preload_scenes(struct scene_registry *registry)
{
    const GPtrArray *names = registry->model_paths.names;
    guint index = registry->preload_index++;
    if (index == 0)
        scene_loader_collect_garbage(registry->loader);
    if (index > 0 && index >= names->len)
        return;
    struct scene_key scene_key = {0};
    g_strlcpy(scene_key.scene, index == 0 ? scene_registry_get_default_name(registry) : names->pdata[index],
              NAME_SIZE);
    scene_registry_acquire_scene(registry, &scene_key,
                                 &(struct scene_listener){.done = on_preloaded, .context = registry});
}

const struct scene *scene_registry_find_scene(struct scene_registry *registry,
                                              const struct scene_key *scene_key)
{
    return entry_table_find_scene(registry->entries, scene_key);
}

struct scene_request *scene_registry_acquire_scene(struct scene_registry *registry,
                                                   const struct scene_key *scene_key,
                                                   const struct scene_listener *listener)
{
    return entry_table_acquire_scene(registry->entries, scene_key, listener);
}

struct scene_request *scene_registry_list_scenes(struct scene_registry *registry,
                                                 scene_list_callback *callback, void *context)
{
    struct scene_listing_sources sources = {registry->data_directory, &registry->model_paths,
                                            registry->entries};
    return scene_listing_start(registry->loop, sources, &registry->listing_requests, callback, context);
}

struct scene_request *scene_registry_validate_upload(struct scene_registry *registry,
                                                     const struct upload *upload,
                                                     const struct scene_listener *listener)
{
    return entry_table_validate_upload(registry->entries, upload, listener);
}

void scene_registry_invalidate_upload(struct scene_registry *registry, const char *name)
{
    entry_table_invalidate_upload(registry->entries, name);
    scene_loader_collect_garbage(registry->loader);
}

uint64_t scene_registry_get_used_bytes(const struct scene_registry *registry)
{
    return entry_table_get_used_bytes(registry->entries);
}
