/* Reference counting for the scenes that the registry returns. Event loop thread only. */
#pragma once

#include <glib.h>
#include <uv.h>

#include "common/view/scene_key.h"
#include "server/budget/budget.h"
#include "server/scene/scene.h"

void scene_ref_retain(const struct scene *scene);
/* Releasing the last reference closes the scene in the thread pool. */
void scene_ref_release(const struct scene *scene);

/* A reference for a cache, which does not keep the registry from evicting the scene. */
void scene_ref_retain_cached(const struct scene *scene);
void scene_ref_release_cached(const struct scene *scene);

/* False once the scene is evicted, or a source file has changed or been deleted. The scene stays readable,
 * but a cache of scenes should evict it. */
bool scene_ref_is_current(const struct scene *scene);

/* The rest is private to server/registry. */

struct scene_ref {
    struct scene scene; /* first, so that the pointer given to callers converts back */
    int ref_count;
    int cached_count; /* of `ref_count` */
    struct budget_claim memory_claim;
    bool current;
    struct scene *owned;
    GHashTable *models; /* as in struct model_set; NULL if part_count > 0 */
    const struct scene *parts[1 + SCENE_KEY_MAX_ADDED_LAYERS]; /* retained */
    size_t part_count;
    uv_loop_t *loop;
    uv_work_t close_work;
};

/* Takes ownership of `owned`. The result has ref_count 1. */
struct scene_ref *scene_ref_create(uv_loop_t *loop, struct scene *owned);

/* The approximate bytes of the scene's tables, without those of its parts. */
uint64_t scene_ref_estimate_memory(const struct scene_ref *ref);

static inline struct scene_ref *scene_ref_from_scene(const struct scene *scene)
{
    return (struct scene_ref *)scene;
}
