/* The residency of a prepared model's blocks, and the bounds by which passes select them. All scenes that use
 * the model share one. */
#pragma once

#include "server/render/paging/page_cache.h"
#include "server/scene/scene.h"

/* A texture is resident from one mip level down to the coarsest. */
struct gpu_texture {
    struct pool_block block;
    struct gpu_model *model;
    const struct Material *material; /* the first that uses it */
    uint32_t resident_level;
    uint32_t needed_level; /* by the current load */
};

struct texture_use {
    struct gpu_texture *texture;
    float log2_density; /* the least among the page's clusters, in texels for each mesh unit */
};

struct gpu_page {
    struct pool_block block;
    float remaining_parent_error; /* the maximum of this page and the later ones of its mesh */
    uint32_t texture_use_count;
    struct texture_use *texture_uses; /* known once the page has been loaded */
};

/* Consecutive instances of one mesh, which are selected together. The bounds are in tile space. */
struct instance_run {
    float center[3], extent[3]; /* of the geometry */
    float sphere[4];            /* encloses every LOD sphere */
    float min_scale, max_scale;
    uint32_t first_instance, instance_count; /* in the model's instances */
    uint32_t mesh, first_page, page_count;
};

struct gpu_tile {
    struct gpu_model *model;
    uint32_t first_instance, instance_count;
    struct pool_block instances;
    struct instance_run *runs;
    uint32_t run_count;
};

struct gpu_model {
    const struct prepared_model *source;
    struct page_cache *cache;
    int reference_count;
    unsigned variant; /* the shader variant bits that the content requires */

    /* These are created with the first tile. */
    GHashTable *tiles; /* struct gpu_tile, by its first instance */
    struct gpu_page *pages;
    float (*mesh_spheres)[4];
    GHashTable *textures;
    struct gpu_texture **material_textures; /* for each material; NULL if it has no texture */

    struct pool_block materials; /* with the addresses of their textures */
    bool has_stale_materials;
    uint64_t materials_compaction_count; /* that of POOL_TEXELS when `materials` was written */
};

/* Returns a reference to the model of `source`, and creates it if there is none. */
struct gpu_model *gpu_model_acquire(struct page_cache *cache, const struct prepared_model *source);
void gpu_model_release(struct gpu_model *model);

/* Returns the tile with the instances of `source`, and creates it on first use. `model` owns it. */
struct gpu_tile *gpu_model_get_tile(struct gpu_model *model, const struct scene_tile *source);

/* An upper bound on the scale factor of the linear part of `rows`; exact unless it shears. */
float compute_scale_bound(const float rows[3][4]);
