#include "server/render/paging/gpu_model.h"

#include <cglm/cglm.h>

#include "common/gpu/pass_layout.h"
#include "server/gl/program_cache.h"

/* A run's instances share one set of pages, so a mesh of many pages has short runs, whose bounds are tight.
 */
#define MAX_RUN_PAGES 256

static unsigned get_model_variant(const struct prepared_model *source)
{
    unsigned variant = (source->has_attributes ? VARIANT_HAS_ATTRIBUTES : 0) |
                       (source->texel_count ? VARIANT_HAS_TEXTURES : 0);
    for (uint32_t i = 0; i < source->material_count; i++)
        if (source->materials[i].flags & (MATERIAL_MASKED | MATERIAL_GLASS))
            variant |= VARIANT_HAS_ALPHA_TEST;
    return variant;
}

struct gpu_model *gpu_model_acquire(struct page_cache *cache, const struct prepared_model *source)
{
    struct gpu_model *model = g_hash_table_lookup(cache->models, source);
    if (!model) {
        model = g_new(struct gpu_model, 1);
        *model = (struct gpu_model){
            .source = prepared_model_retain(source), .cache = cache, .variant = get_model_variant(source)};
        g_hash_table_insert(cache->models, (void *)source, model);
    }
    model->reference_count++;
    return model;
}

static void free_tile(void *data)
{
    struct gpu_tile *tile = data;
    gpu_pool_release_block(&tile->model->cache->pools[POOL_GEOMETRY], &tile->instances);
    g_free(tile->runs);
    g_free(tile);
}

static void free_texture(void *data)
{
    struct gpu_texture *texture = data;
    gpu_pool_release_block(&texture->model->cache->pools[POOL_TEXELS], &texture->block);
    g_free(texture);
}

void gpu_model_release(struct gpu_model *model)
{
    if (--model->reference_count > 0)
        return;
    struct gpu_pool *pool = &model->cache->pools[POOL_GEOMETRY];
    for (uint32_t i = 0; model->pages && i < model->source->page_count; i++) {
        gpu_pool_release_block(pool, &model->pages[i].block);
        g_free(model->pages[i].texture_uses);
    }
    gpu_pool_release_block(pool, &model->materials);
    g_clear_pointer(&model->tiles, g_hash_table_destroy);
    g_clear_pointer(&model->textures, g_hash_table_destroy);
    g_free(model->pages);
    g_free(model->mesh_spheres);
    g_free(model->material_textures);
    g_hash_table_remove(model->cache->models, model->source);
    prepared_model_release(model->source);
    g_free(model);
}

static guint hash_texture(const void *material)
{
    return ((const struct Material *)material)->first_texel;
}

/* An alpha-tested material always reads level 0, so it does not share a texture with an opaque one. */
static gboolean has_same_texture(const void *first, const void *second)
{
    const struct Material *a = first, *b = second;
    return a->first_texel == b->first_texel && a->width == b->width && a->height == b->height &&
           a->mip_count == b->mip_count &&
           !((a->flags ^ b->flags) & (MATERIAL_MASKED | MATERIAL_HAS_ALPHA_MASK));
}

static void create_textures(struct gpu_model *model)
{
    const struct prepared_model *source = model->source;
    model->textures = g_hash_table_new_full(hash_texture, has_same_texture, NULL, free_texture);
    model->material_textures = g_new0(struct gpu_texture *, source->material_count);
    for (uint32_t i = 0; i < source->material_count; i++) {
        const struct Material *material = &source->materials[i];
        if (material->first_texel == NO_INDEX)
            continue;
        struct gpu_texture *texture = g_hash_table_lookup(model->textures, material);
        if (!texture) {
            texture = g_new(struct gpu_texture, 1);
            *texture = (struct gpu_texture){.model = model, .material = material};
            g_hash_table_insert(model->textures, (void *)material, texture);
        }
        model->material_textures[i] = texture;
    }
}

static float compute_distance(const float a[3], const float b[3])
{
    return glm_vec3_distance((float *)a, (float *)b);
}

static void create_pages(struct gpu_model *model)
{
    const struct prepared_model *source = model->source;
    model->pages = g_new0(struct gpu_page, source->page_count);
    model->mesh_spheres = g_malloc0_n(source->mesh_count, sizeof *model->mesh_spheres);
    for (uint32_t i = 0; i < source->mesh_count; i++) {
        const struct Mesh *mesh = &source->meshes[i];
        float *sphere = model->mesh_spheres[i], parent_error = 0;
        memcpy(sphere, mesh->center, sizeof mesh->center);
        for (uint32_t page = mesh->first_page + mesh->page_count; page-- > mesh->first_page;) {
            const struct page_info *info = &source->pages[page];
            model->pages[page].remaining_parent_error = parent_error =
                fmaxf(parent_error, info->max_parent_error);
            sphere[3] = fmaxf(sphere[3], compute_distance(sphere, info->sphere) + info->sphere[3]);
        }
    }
}

/* Gershgorin's bound on the largest singular value, as in shaders/geometry/expand_pages.comp. */
float compute_scale_bound(const float rows[3][4])
{
    float max_row_sum = 0;
    for (int i = 0; i < 3; i++) {
        float row_sum = 0;
        for (int j = 0; j < 3; j++)
            row_sum += fabsf(rows[0][i] * rows[0][j] + rows[1][i] * rows[1][j] + rows[2][i] * rows[2][j]);
        max_row_sum = MAX(max_row_sum, row_sum);
    }
    return sqrtf(max_row_sum);
}

static void compute_run_bounds(struct instance_run *run, const struct gpu_model *model)
{
    const struct Mesh *mesh = &model->source->meshes[run->mesh];
    vec3 box[2], centers[MAX_PAGE_DRAW_INSTANCES];
    float scales[MAX_PAGE_DRAW_INSTANCES];
    glm_aabb_invalidate(box);
    run->min_scale = FLT_MAX;
    for (uint32_t i = 0; i < run->instance_count; i++) {
        const vec4 *rows = model->source->instances[run->first_instance + i].local_from_mesh;
        for (int axis = 0; axis < 3; axis++) {
            float center = rows[axis][3], extent = 0;
            for (int j = 0; j < 3; j++) {
                center += rows[axis][j] * mesh->center[j];
                extent += fabsf(rows[axis][j]) * mesh->extent[j];
            }
            centers[i][axis] = center;
            box[0][axis] = fminf(box[0][axis], center - extent);
            box[1][axis] = fmaxf(box[1][axis], center + extent);
        }
        scales[i] = compute_scale_bound(rows);
        run->min_scale = fminf(run->min_scale, scales[i]);
        run->max_scale = fmaxf(run->max_scale, scales[i]);
    }

    glm_aabb_center(box, run->center);
    glm_vec3_sub(box[1], run->center, run->extent);
    glm_vec3_copy(run->center, run->sphere);
    for (uint32_t i = 0; i < run->instance_count; i++)
        run->sphere[3] = fmaxf(run->sphere[3], compute_distance(run->sphere, centers[i]) +
                                                   scales[i] * model->mesh_spheres[run->mesh][3]);
}

static void create_runs(struct gpu_tile *tile)
{
    const struct prepared_model *source = tile->model->source;
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct instance_run));
    uint32_t end = tile->first_instance + tile->instance_count;
    for (uint32_t first = tile->first_instance, count; first < end; first += count) {
        uint32_t mesh_index = source->instances[first].mesh;
        const struct Mesh *mesh = &source->meshes[mesh_index];
        uint32_t max_count = MIN(MAX_RUN_PAGES / MAX(mesh->page_count, 1), MAX_PAGE_DRAW_INSTANCES);
        for (count = 1;
             count < MIN(max_count, end - first) && source->instances[first + count].mesh == mesh_index;)
            count++;
        struct instance_run run = {.first_instance = first,
                                   .instance_count = count,
                                   .mesh = mesh_index,
                                   .first_page = mesh->first_page,
                                   .page_count = mesh->page_count};
        compute_run_bounds(&run, tile->model);
        g_array_append_val(runs, run);
    }
    tile->run_count = runs->len;
    tile->runs = (struct instance_run *)g_array_free(runs, FALSE);
}

static guint hash_tile(const void *tile)
{
    return ((const struct gpu_tile *)tile)->first_instance;
}

static gboolean has_same_instances(const void *first, const void *second)
{
    const struct gpu_tile *a = first, *b = second;
    return a->first_instance == b->first_instance && a->instance_count == b->instance_count;
}

struct gpu_tile *gpu_model_get_tile(struct gpu_model *model, const struct scene_tile *source)
{
    if (!model->tiles) {
        model->tiles = g_hash_table_new_full(hash_tile, has_same_instances, free_tile, NULL);
        create_pages(model);
        create_textures(model);
    }
    struct gpu_tile key = {
        .model = model, .first_instance = source->first_instance, .instance_count = source->instance_count};
    struct gpu_tile *tile = g_hash_table_lookup(model->tiles, &key);
    if (!tile) {
        tile = g_memdup2(&key, sizeof key);
        create_runs(tile);
        g_hash_table_add(model->tiles, tile);
    }
    return tile;
}
