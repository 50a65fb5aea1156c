#include "server/render/paging/page_loader.h"

#include <math.h>

#include "server/render/paging/block_upload.h"

#define STAGING_ROWS (((size_t)8 << 20) / POOL_ROW_BYTES)
/* The textures of one pass: 96 Mi texels, or 45 for each pixel of 1920 x 1080. It does not follow the cache's
 * limit, which must not change an image. */
#define MAX_TEXTURE_ROWS (((size_t)384 << 20) / POOL_ROW_BYTES)
#define LEVEL_MARGIN 0.05F /* exceeds the rounding error of the shader's level */

struct load_context {
    struct page_cache *cache;
    const struct load_request *request;
    struct pool_demand demand;
    GArray *uploads;     /* struct block_upload, for the current pool */
    GPtrArray *textures; /* those that the pass samples */
    size_t uploaded_bytes;
};

/* Pins `block` for this load. Returns false if it already is. */
static inline bool pin_block(const struct load_context *context, struct pool_block *block)
{
    bool is_new = block->last_use != context->cache->clock;
    block->last_use = context->cache->clock;
    return is_new;
}

static void add_upload(struct load_context *context, enum pool_id pool_id, struct pool_block *block,
                       struct block_source source)
{
    struct block_upload upload = {source, block, block_count_rows(&source)};
    g_array_append_val(context->uploads, upload);
    context->demand.missing_rows[pool_id] += upload.row_count;
}

static inline void require_block(struct load_context *context, enum pool_id pool_id, struct pool_block *block,
                                 struct block_source source)
{
    if (!pin_block(context, block))
        return;
    context->demand.total_rows[pool_id] += block->row_count ? block->row_count : block_count_rows(&source);
    if (!block->row_count)
        add_upload(context, pool_id, block, source);
}

static void require_geometry(struct load_context *context, const struct page_selection *selection)
{
    const struct selected_tile *tiles = (const struct selected_tile *)selection->tiles->data;
    for (guint i = 0; i < selection->tiles->len; i++) {
        struct gpu_tile *tile = tiles[i].tile;
        require_block(context, POOL_GEOMETRY, &tile->instances,
                      (struct block_source){BLOCK_INSTANCES, .tile = tile});
        require_block(context, POOL_GEOMETRY, &tile->model->materials,
                      (struct block_source){BLOCK_MATERIALS, .model = tile->model});
    }
    for (guint i = 0; i < selection->pages->len; i++) {
        const struct selected_page *page = &g_array_index(selection->pages, struct selected_page, i);
        struct gpu_model *model = tiles[page->tile_index].tile->model;
        require_block(
            context, POOL_GEOMETRY, &model->pages[page->page].block,
            (struct block_source){BLOCK_PAGE, .model = model, .page = page->page, .mesh = page->mesh});
    }
}

/* Lowers each texture's needed_level to the finest that get_min_texture_level of geometry/gbuffer.comp can
 * give within the page. */
static void collect_page_textures(struct load_context *context, const struct gpu_page *page,
                                  float min_pixel_size)
{
    float log2_pixel_size = log2f(min_pixel_size) - LEVEL_MARGIN;
    for (uint32_t i = 0; i < page->texture_use_count; i++) {
        struct gpu_texture *texture = page->texture_uses[i].texture;
        if (pin_block(context, &texture->block)) {
            g_ptr_array_add(context->textures, texture);
            texture->needed_level = texture->material->mip_count - 1;
        }
        float level = fmaxf(log2_pixel_size + page->texture_uses[i].log2_density, 0);
        if (texture->material->flags & MATERIAL_MASKED)
            texture->needed_level = 0;
        else if (level < (float)texture->needed_level)
            texture->needed_level = (uint32_t)level;
    }
}

static void collect_textures(struct load_context *context, const struct page_selection *selection)
{
    const struct selected_tile *tiles = (const struct selected_tile *)selection->tiles->data;
    bool has_textures = false;
    for (guint i = 0; i < selection->tiles->len; i++)
        has_textures |= tiles[i].tile->model->source->texel_count > 0;
    for (guint i = 0; has_textures && i < selection->pages->len; i++) {
        const struct selected_page *selected = &g_array_index(selection->pages, struct selected_page, i);
        const struct gpu_page *page = &tiles[selected->tile_index].tile->model->pages[selected->page];
        if (page->texture_use_count)
            collect_page_textures(context, page, selected->min_pixel_size);
    }
}

/* Adds `level_count` to the needed levels, and returns the rows of all textures. */
static size_t coarsen_textures(const struct load_context *context, uint32_t level_count)
{
    size_t row_count = 0;
    for (guint i = 0; i < context->textures->len; i++) {
        struct gpu_texture *texture = context->textures->pdata[i];
        if (!(texture->material->flags & MATERIAL_MASKED))
            texture->needed_level =
                MIN(texture->needed_level + level_count, texture->material->mip_count - 1);
        row_count += block_count_rows(&(struct block_source){BLOCK_TEXTURE, .texture = texture});
    }
    return row_count;
}

static void require_object_bits(struct load_context *context, struct object_bits *bits)
{
    if (bits->words)
        require_block(context, POOL_TEXELS, &bits->block,
                      (struct block_source){BLOCK_OBJECT_BITS, .bits = bits});
}

/* Returns the level bias. */
static uint32_t require_texels(struct load_context *context)
{
    const struct load_request *request = context->request;
    g_ptr_array_set_size(context->textures, 0);
    for (int i = 0; i < request->selection_count; i++) {
        const struct page_selection *selection = &request->selections[i];
        collect_textures(context, selection);
        if (selection->mask) {
            require_object_bits(context, &selection->mask->hidden);
            require_object_bits(context, &selection->mask->selected);
        }
    }

    uint32_t level_bias = request->needs_colors ? 0 : MAX_TEXTURE_LEVEL_BIAS;
    size_t row_count = coarsen_textures(context, level_bias);
    for (; row_count > MAX_TEXTURE_ROWS && level_bias < MAX_TEXTURE_LEVEL_BIAS; level_bias++)
        row_count = coarsen_textures(context, 1);
    context->demand.total_rows[POOL_TEXELS] += row_count;
    for (guint i = 0; i < context->textures->len; i++) {
        struct gpu_texture *texture = context->textures->pdata[i];
        if (!texture->block.row_count || texture->resident_level > texture->needed_level)
            add_upload(context, POOL_TEXELS, &texture->block,
                       (struct block_source){BLOCK_TEXTURE, .texture = texture});
    }
    return level_bias;
}

static void mark_uploaded(const struct block_upload *upload)
{
    if (upload->source.kind != BLOCK_TEXTURE)
        return;
    struct gpu_texture *texture = upload->source.texture;
    texture->resident_level = texture->needed_level;
    texture->model->has_stale_materials = true;
}

/* Uploads the missing blocks of a pool that has space for them, in chunks of the staging buffer's size. */
static enum load_status run_uploads(struct load_context *context, enum pool_id pool_id, struct error *error)
{
    const struct block_upload *uploads = (const struct block_upload *)context->uploads->data;
    for (size_t first = 0, end; first < context->uploads->len; first = end) {
        if (context->uploaded_bytes >= context->request->max_upload_bytes)
            return LOAD_INCOMPLETE;
        size_t row_count = 0;
        for (end = first; end < context->uploads->len && row_count < STAGING_ROWS; end++)
            row_count += uploads[end].row_count;
        if (!upload_blocks(&context->cache->pools[pool_id], uploads + first, end - first, error))
            return LOAD_FAILED;
        for (size_t i = first; i < end; i++)
            mark_uploaded(&uploads[i]);
        context->uploaded_bytes += row_count * POOL_ROW_BYTES;
        context->cache->uploaded_bytes += row_count * POOL_ROW_BYTES;
    }
    g_array_set_size(context->uploads, 0);
    return LOAD_COMPLETE;
}

/* Materials are rewritten in place. Passes that are already recorded then read the new copies of their
 * textures, which have at least the same levels. */
static void update_materials(struct page_cache *cache, const struct page_selection *selection)
{
    uint64_t compaction_count = cache->pools[POOL_TEXELS].compaction_count;
    for (guint i = 0; i < selection->tiles->len; i++) {
        struct gpu_model *model = g_array_index(selection->tiles, struct selected_tile, i).tile->model;
        if (!model->source->texel_count ||
            (!model->has_stale_materials && model->materials_compaction_count == compaction_count))
            continue;
        g_autofree void *rows = g_malloc_n(model->materials.row_count, POOL_ROW_BYTES);
        block_write_contents(&(struct block_source){BLOCK_MATERIALS, .model = model}, rows, NULL);
        glFinish(); /* the upload could overtake the readers of the old records */
        glNamedBufferSubData(cache->pools[POOL_GEOMETRY].buffer.name,
                             (GLintptr)model->materials.address * POOL_ROW_BYTES,
                             (GLsizeiptr)model->materials.row_count * POOL_ROW_BYTES, rows);
        model->has_stale_materials = false;
        model->materials_compaction_count = compaction_count;
    }
}

static bool check_blocks_movable(const struct load_request *request, struct error *error)
{
    return request->may_move_blocks ||
           error_set(error, ERROR_BUSY, "the page cache is in use by the open batch");
}

/* Loads one pool after the other, because only a loaded page tells its textures. Sets `is_restarted` if
 * making space may have evicted blocks of this load. */
static enum load_status load_pools(struct load_context *context, uint32_t *texture_level_bias,
                                   bool *is_restarted, struct error *error)
{
    struct page_cache *cache = context->cache;
    const struct load_request *request = context->request;
    cache->clock++;
    context->demand = (struct pool_demand){0};
    g_array_set_size(context->uploads, 0);
    enum load_status status = LOAD_COMPLETE;
    for (enum pool_id pool_id = 0; pool_id < POOL_COUNT && status == LOAD_COMPLETE; pool_id++) {
        for (int i = 0; pool_id == POOL_GEOMETRY && i < request->selection_count; i++)
            require_geometry(context, &request->selections[i]);
        if (pool_id == POOL_TEXELS)
            *texture_level_bias = require_texels(context);
        if (!gpu_pool_has_space(&cache->pools[pool_id], context->demand.missing_rows[pool_id])) {
            *is_restarted = check_blocks_movable(request, error) &&
                            page_cache_make_space(cache, pool_id, &context->demand, error);
            return LOAD_FAILED;
        }
        status = run_uploads(context, pool_id, error);
    }
    return status;
}

enum load_status page_loader_load(struct page_cache *cache, const struct load_request *request,
                                  uint32_t *texture_level_bias, struct error *error)
{
    if (cache->has_indices != request->needs_indices) {
        if (!check_blocks_movable(request, error))
            return LOAD_FAILED;
        page_cache_clear(cache);
        cache->has_indices = request->needs_indices;
    }

    g_autoptr(GArray) uploads = g_array_new(FALSE, FALSE, sizeof(struct block_upload));
    g_autoptr(GPtrArray) textures = g_ptr_array_new();
    struct load_context context = {
        .cache = cache, .request = request, .uploads = uploads, .textures = textures};
    enum load_status status;
    for (bool is_restarted = true; is_restarted;) {
        is_restarted = false;
        status = load_pools(&context, texture_level_bias, &is_restarted, error);
    }
    for (int i = 0; status == LOAD_COMPLETE && i < request->selection_count; i++)
        update_materials(cache, &request->selections[i]);
    return status;
}
