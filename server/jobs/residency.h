/* The scenes that refer to the GPU's page cache. Render thread only. */
#pragma once

#include <glib.h>

#include "server/render/renderer.h"

/* A scene used by recent jobs. The event loop allocates and frees it, and retains `scene`. */
struct resident_scene {
    const struct scene *scene;

    /* Owned by the event loop. */
    int job_count;
    bool evicting;
    GList queue_link;

    /* Owned by the render thread. */
    struct gpu_scene *gpu; /* or NULL */
    GList link;
};

struct residency {
    struct page_cache *cache;
    GQueue scenes; /* those that have a `gpu` */
};

/* Returns resident->gpu, which it creates on first use. */
struct gpu_scene *residency_use_scene(struct residency *residency, struct resident_scene *resident);
/* Frees the pages that no other scene uses. No-op if `resident` has no `gpu`. */
void residency_evict_scene(struct residency *residency, struct resident_scene *resident);
/* Also accepts a zeroed struct. */
void residency_destroy(struct residency *residency);
