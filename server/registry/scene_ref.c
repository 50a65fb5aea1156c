#include "server/registry/scene_ref.h"

#include <glib.h>

#define ID_TABLE_BYTES_PER_OBJECT 20

struct scene_ref *scene_ref_create(uv_loop_t *loop, struct scene *owned)
{
    struct scene_ref *ref = g_new(struct scene_ref, 1);
    *ref = (struct scene_ref){.scene = *owned,
                              .ref_count = 1,
                              .current = true,
                              .owned = owned,
                              .loop = loop,
                              .close_work.data = ref};
    return ref;
}

void scene_ref_retain(const struct scene *scene)
{
    scene_ref_from_scene(scene)->ref_count++;
}

static void close_scene(uv_work_t *work)
{
    struct scene_ref *ref = work->data;
    scene_close(ref->owned);
    g_clear_pointer(&ref->models, g_hash_table_unref);
}

static void on_closed(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct scene_ref *ref = work->data;
    for (size_t i = 0; i < ref->part_count; i++)
        scene_ref_release(ref->parts[i]);
    g_free(ref);
}

void scene_ref_release(const struct scene *scene)
{
    struct scene_ref *ref = scene_ref_from_scene(scene);
    if (--ref->ref_count > 0)
        return;
    budget_release(&ref->memory_claim);
    uv_queue_work(ref->loop, &ref->close_work, close_scene, on_closed);
}

void scene_ref_retain_cached(const struct scene *scene)
{
    scene_ref_from_scene(scene)->cached_count++;
    scene_ref_retain(scene);
}

void scene_ref_release_cached(const struct scene *scene)
{
    scene_ref_from_scene(scene)->cached_count--;
    scene_ref_release(scene);
}

static void add_table_bytes(G_GNUC_UNUSED void *path, void *model, void *total_bytes)
{
    *(uint64_t *)total_bytes += ((const struct prepared_model *)model)->table_bytes;
}

uint64_t scene_ref_estimate_memory(const struct scene_ref *ref)
{
    const struct scene *scene = &ref->scene;
    uint64_t bytes = (uint64_t)scene->metadata->object_count * ID_TABLE_BYTES_PER_OBJECT +
                     scene->model_count * sizeof *scene->models + scene->tile_count * sizeof *scene->tiles +
                     scene->merged_tile_count * sizeof *scene->merged_tiles;
    if (ref->models)
        g_hash_table_foreach(ref->models, add_table_bytes, &bytes);
    return bytes;
}

bool scene_ref_is_current(const struct scene *scene)
{
    const struct scene_ref *ref = scene_ref_from_scene(scene);
    for (size_t i = 0; i < ref->part_count; i++)
        if (!scene_ref_is_current(ref->parts[i]))
            return false;
    return ref->current;
}
