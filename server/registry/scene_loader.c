#include "server/registry/scene_loader.h"

#include <inttypes.h>
#include <limits.h>

#include "common/base/builtin_scenes.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "server/registry/import_batch.h"
#include "server/registry/scene_plan.h"
#include "server/registry/scene_ref.h"
#include "server/scene/scene_builder.h"
#include "server/storage/uploads.h"

#define DEFAULT_CACHE_BYTES (20 * GIB)
#define LOG_INTERVAL_MS 1000
#define MAX_REPAIRS 16 /* in one load; a disk that corrupts every file would repeat them endlessly */

/* Reference-counted with g_rc_box: one reference for the owner, and one per load. */
struct scene_loader {
    uv_loop_t *loop;
    struct disk_cache cache;
    char *importer_path;
    struct import_queue *queue;
    bool suppress_error_log;
};

/* A load alternates between assembling the scene, in the thread pool, and importing the models that are
 * missing for that. A scene file takes several rounds: its plan, the file that decides its CRS, then the
 * other files. */
struct scene_load {
    struct scene_loader *loader;
    const struct scene *previous;
    struct error previous_error;
    struct scene_listener listener;
    bool cancelled, has_imported;
    uv_work_t work;
    struct import_batch *batch;
    uint64_t started_ms, logged_ms;
    /* The remaining fields belong to the thread pool while `work` runs. */
    struct scene_source source;
    struct model_set models;
    bool unchanged;
    unsigned repair_count;
    struct scene *assembled;
    struct error error; /* code is 0 until a failure */
};

static char *get_default_importer_path(void)
{
    char program[PATH_MAX] = "";
    uv_exepath(program, &(size_t){sizeof program});
    g_autofree char *directory = g_path_get_dirname(program);
    return g_build_filename(directory, "shadecast-import", NULL);
}

struct scene_loader *scene_loader_create(uv_loop_t *loop, const char *data_directory, uint64_t cache_bytes,
                                         const struct importer_options *importer, struct error *error)
{
    struct scene_loader *loader = g_rc_box_new0(struct scene_loader);
    struct importer_options options = *importer;
    loader->loop = loop;
    loader->suppress_error_log = importer->suppress_error_log;
    options.program = loader->importer_path =
        importer->program ? g_strdup(importer->program) : get_default_importer_path();
    loader->queue = import_queue_create(loop, &options);
    if (disk_cache_init(&loader->cache, data_directory, loader->importer_path,
                        cache_bytes ? cache_bytes : DEFAULT_CACHE_BYTES, error))
        return loader;
    scene_loader_destroy(loader);
    return NULL;
}

static void clear_loader(void *data)
{
    struct scene_loader *loader = data;
    disk_cache_destroy(&loader->cache);
    import_queue_destroy(loader->queue);
    g_free(loader->importer_path);
}

void scene_loader_destroy(struct scene_loader *loader)
{
    g_rc_box_release_full(loader, clear_loader);
}

static void remove_orphans(uv_work_t *work)
{
    disk_cache_remove_orphans(&((struct scene_loader *)work->data)->cache);
}

static void on_orphans_removed(uv_work_t *work, G_GNUC_UNUSED int status)
{
    scene_loader_destroy(work->data);
    g_free(work);
}

void scene_loader_collect_garbage(struct scene_loader *loader)
{
    uv_work_t *work = g_new0(uv_work_t, 1);
    work->data = g_rc_box_acquire(loader);
    uv_queue_work(loader->loop, work, remove_orphans, on_orphans_removed);
}

static void finish_load(struct scene_load *load)
{
    const struct scene *scene = load->unchanged ? g_steal_pointer(&load->previous) : NULL;
    if (load->assembled) {
        struct scene_ref *ref = scene_ref_create(load->loader->loop, load->assembled);
        ref->models = g_hash_table_ref(load->models.models);
        scene = &ref->scene;
    }
    if (load->has_imported && scene)
        log_info("%s: prepared %" PRIu64 " triangles in %.1f s", load->source.name,
                 scene->metadata->triangle_count,
                 (double)(uv_now(load->loader->loop) - load->started_ms) / 1000);
    else if (load->has_imported && !load->cancelled && !load->loader->suppress_error_log &&
             !error_is_equal(&load->error, &load->previous_error))
        log_error("%s", load->error.message);

    model_set_destroy(&load->models);
    if (!load->cancelled)
        load->listener.done(load->listener.context, scene, scene ? NULL : &load->error);
    else if (scene)
        scene_ref_release(scene);
    g_clear_pointer(&load->previous, scene_ref_release);
    scene_source_clear(&load->source);
    scene_loader_destroy(load->loader);
    g_free(load);
}

static bool resolve_source(struct scene_source *source, const char *data_directory, struct error *error)
{
    if (source->path || builtin_scene_find(source->name))
        return true;
    struct upload *upload = upload_find(data_directory, source->name, error);
    if (!upload)
        return error->code == ERROR_NOT_FOUND &&
               error_set(error, ERROR_NOT_FOUND,
                         "scene: no scene named \"%s\"; scene.list returns the valid names", source->name);
    source->path = g_strdup(upload->model_path);
    source->root = g_strdup(upload->directory);
    upload_free(upload);
    return true;
}

static void assemble_scene(uv_work_t *work)
{
    struct scene_load *load = work->data;
    const struct disk_cache *cache = &load->loader->cache;
    model_set_clear_missing(&load->models);
    /* Merging fails on a damaged page of a cached file, which is then imported again. */
    if (load->error.code == ERROR_SYSTEM && load->repair_count++ < MAX_REPAIRS &&
        model_set_remove_damaged(&load->models))
        load->error.code = 0;
    if (load->error.code == 0 && resolve_source(&load->source, cache->data_directory, &load->error)) {
        load->unchanged = !load->has_imported && model_set_is_previous_current(&load->models, &load->source);
        const struct prepared_model *model =
            load->unchanged ? NULL : model_set_find_model(&load->models, &load->source);
        if (model && model->manifest)
            load->assembled = scene_plan_assemble(model, &load->source, &load->models, &load->error);
        else if (model)
            load->assembled = scene_create_from_model(model, &load->error);
    }
    if (load->has_imported && load->models.missing->len == 0)
        disk_cache_evict_files(cache, load->models.models);
}

static void on_progress(void *context, const char *stage, double fraction)
{
    struct scene_load *load = context;
    if (uv_now(load->loader->loop) >= load->logged_ms + LOG_INTERVAL_MS) {
        load->logged_ms = uv_now(load->loader->loop);
        log_info("%s: %s, %.0f %%", load->source.name, stage, 100 * fraction);
    }
    load->listener.progress(load->listener.context, stage, fraction);
}

static void on_scene_assembled(uv_work_t *work, int status);

static void on_batch_done(void *context, const struct error *error)
{
    struct scene_load *load = context;
    load->batch = NULL;
    load->has_imported = true;
    if (error)
        load->error = *error;
    uv_queue_work(load->loader->loop, &load->work, assemble_scene, on_scene_assembled);
}

static bool admit_imports(struct scene_load *load)
{
    struct import_queue *queue = load->loader->queue;
    for (guint i = 0; i < load->models.missing->len; i++)
        if (!import_queue_check_failures(queue, load->models.missing->pdata[i], &load->error))
            return false;
    return load->has_imported || import_queue_check_capacity(queue, load->listener.client_id, &load->error);
}

static void on_scene_assembled(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct scene_load *load = work->data;
    if (load->cancelled || load->models.missing->len == 0 || !admit_imports(load)) {
        finish_load(load);
        return;
    }
    load->batch = import_batch_start(load->loader->queue, load->models.missing, load->models.models,
                                     load->listener.client_id,
                                     (struct import_batch_listener){on_progress, on_batch_done, load});
    if (!load->has_imported)
        load->listener.progress(load->listener.context, "waiting", 0);
}

struct scene_load *scene_load_start(struct scene_loader *loader, const struct scene_source *source,
                                    const struct scene *previous, const struct error *previous_error,
                                    struct scene_listener listener)
{
    struct scene_load *load = g_new(struct scene_load, 1);
    *load = (struct scene_load){.loader = g_rc_box_acquire(loader),
                                .source = scene_source_copy(source),
                                .previous = previous,
                                .previous_error = *previous_error,
                                .listener = listener,
                                .started_ms = uv_now(loader->loop),
                                .logged_ms = uv_now(loader->loop),
                                .work.data = load};
    model_set_init(&load->models, &loader->cache, previous ? scene_ref_from_scene(previous)->models : NULL);
    if (previous)
        scene_ref_retain(previous);
    uv_queue_work(loader->loop, &load->work, assemble_scene, on_scene_assembled);
    return load;
}

void scene_load_cancel(struct scene_load *load)
{
    load->cancelled = true;
    if (load->batch)
        import_batch_cancel(load->batch);
}

bool scene_load_is_queued(const struct scene_load *load)
{
    return load->batch && !load->has_imported && !import_batch_has_started(load->batch);
}
