#include "server/jobs/residency.h"

struct gpu_scene *residency_use_scene(struct residency *residency, struct resident_scene *resident)
{
    if (!resident->gpu) {
        resident->gpu = gpu_scene_create(residency->cache, resident->scene);
        resident->link.data = resident;
        g_queue_push_tail_link(&residency->scenes, &resident->link);
    }
    return resident->gpu;
}

void residency_evict_scene(struct residency *residency, struct resident_scene *resident)
{
    if (!resident->gpu)
        return;
    g_queue_unlink(&residency->scenes, &resident->link);
    gpu_scene_destroy(g_steal_pointer(&resident->gpu));
}

void residency_destroy(struct residency *residency)
{
    while (residency->scenes.head)
        residency_evict_scene(residency, residency->scenes.head->data);
    g_clear_pointer(&residency->cache, page_cache_destroy);
}
