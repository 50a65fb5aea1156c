/* A scene's references into the page cache, which all its viewers share. Its only GPU memory is for the
 * ground's grids.
 */
#pragma once

#include "server/render/paging/object_mask.h"

struct gpu_scene {
    const struct scene *scene;
    struct page_cache *cache;
    unsigned variant;   /* the shader variant bits that the content requires */
    GHashTable *models; /* references to struct gpu_model, by struct prepared_model */
    GHashTable *tiles;  /* struct gpu_tile, by struct scene_tile; filled on demand */
    struct gl_texture ground_relief, outdoor_levels; /* empty until they are uploaded */
    GQueue object_masks;                             /* most recently used first */
};

/* `cache` and `source` must outlive the result. */
struct gpu_scene *gpu_scene_create(struct page_cache *cache, const struct scene *source);
/* Evicts the models that no other scene uses. */
void gpu_scene_destroy(struct gpu_scene *scene);

/* Uploads those that the scene has. Makes no GL call after it has succeeded once. */
bool gpu_scene_upload_ground_grids(struct gpu_scene *scene, struct error *error);

struct gpu_tile *gpu_scene_get_tile(struct gpu_scene *scene, const struct scene_tile *source);
/* Returns NULL if `filter` is empty. The scene owns the result, which outlives at least the next call. */
struct object_mask *gpu_scene_get_object_mask(struct gpu_scene *scene, const struct object_filter *filter);
