#include "server/render/geometry/page_list.h"

#define EXPAND_SHADER "geometry/expand_pages.comp"
#define MAX_EXPAND_WORKGROUPS 16384

_Static_assert(offsetof(struct Instance, object) == 3 * POOL_ROW_BYTES + 2 * sizeof(uint),
               "expand_pages.comp reads Instance.object at this offset");
_Static_assert(sizeof(struct Instance) == INSTANCE_ROWS * POOL_ROW_BYTES &&
                   sizeof(struct ClusterGroup) == GROUP_ROWS * POOL_ROW_BYTES &&
                   sizeof(struct Cluster) == CLUSTER_ROWS * POOL_ROW_BYTES &&
                   sizeof(struct Material) == MATERIAL_ROWS * POOL_ROW_BYTES &&
                   sizeof(struct InstanceTransform) == TRANSFORM_ROWS * POOL_ROW_BYTES,
               "*_ROWS must equal the sizes of the records");

void page_lists_init(struct page_lists *lists)
{
    GLint64 max_block_bytes;
    glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &max_block_bytes);
    *lists = (struct page_lists){
        .staging = g_byte_array_new(),
        .max_group_instances =
            MIN((size_t)max_block_bytes / sizeof(struct InstanceTransform), MAX_GROUP_INSTANCES)};
    for (int i = 0; i < MAX_PAGE_LISTS; i++)
        page_selection_init(&lists->selections[i]);
}

void page_lists_destroy(struct page_lists *lists)
{
    for (int i = 0; i < MAX_PAGE_LISTS; i++) {
        page_selection_destroy(&lists->selections[i]);
        for (int slot = 0; slot < SUBMISSION_SLOT_COUNT; slot++)
            gl_buffer_free(&lists->buffers[i][slot]);
    }
    gl_buffer_free(&lists->instance_transforms);
    g_clear_pointer(&lists->staging, g_byte_array_unref);
}

/* Sizes follow the view, so they are rounded up to keep reallocation rare. */
static size_t round_capacity(size_t count)
{
    return (size_t)1 << g_bit_storage(MAX(count, 4096) - 1);
}

static bool set_instance_counts(const struct page_lists *lists, struct pass_context *context,
                                struct error *error)
{
    size_t group_count = 1, cluster_count = 0, tile_count = 0;
    for (int i = 0; i < lists->list_count; i++) {
        group_count = MAX(group_count, lists->selections[i].group_instance_count);
        cluster_count = MAX(cluster_count, lists->selections[i].cluster_instance_count);
        tile_count = MAX(tile_count, lists->selections[i].tiles->len);
    }
    if (group_count > lists->max_group_instances || tile_count > PAGE_DRAW_TILE_MASK)
        return error_set(
            error, ERROR_LIMIT,
            "this view needs %zu cluster groups in %zu tiles, and the limits are %zu and %u: raise "
            "lod.error, or show less of the scene",
            group_count, tile_count, lists->max_group_instances, PAGE_DRAW_TILE_MASK);
    context->group_instance_count = group_count;
    context->group_instance_capacity = MIN(round_capacity(group_count), lists->max_group_instances);
    context->cluster_instance_capacity = round_capacity(cluster_count);
    return true;
}

static void write_page_draws(const struct page_selection *selection, struct PageDraw *draws)
{
    uint32_t group_instance = 0;
    for (guint i = 0; i < selection->pages->len; i++) {
        const struct selected_page *page = &g_array_index(selection->pages, struct selected_page, i);
        const struct gpu_tile *tile =
            g_array_index(selection->tiles, struct selected_tile, page->tile_index).tile;
        uint32_t lod_limit_bits;
        memcpy(&lod_limit_bits, &page->lod_limit, sizeof lod_limit_bits);
        draws[i] = (struct PageDraw){
            .page = (tile->model->pages[page->page].block.address + PAGE_HEADER_ROWS) |
                    (page->group_count - 1) << PAGE_DRAW_COUNT_SHIFT,
            .first_instance =
                tile->instances.address + (page->first_instance - tile->first_instance) * INSTANCE_ROWS,
            .output_range = group_instance | (page->instance_count - 1) << PAGE_DRAW_COUNT_SHIFT,
            .lod_limit_and_tile = lod_limit_bits | page->tile_index,
        };
        group_instance += page->group_count * page->instance_count;
    }
}

static bool upload_list(struct page_lists *lists, int index, int slot, struct error *error)
{
    const struct page_selection *selection = &lists->selections[index];
    size_t page_bytes = selection->pages->len * sizeof(struct PageDraw);
    size_t bytes = page_bytes + selection->tiles->len * sizeof(struct TileDraw);
    uint8_t *rows = g_byte_array_set_size(lists->staging, bytes)->data;
    write_page_draws(selection, (struct PageDraw *)rows);
    for (guint i = 0; i < selection->tiles->len; i++) {
        const struct selected_tile *tile = &g_array_index(selection->tiles, struct selected_tile, i);
        struct TileDraw draw = tile->draw;
        draw.first_material = tile->tile->model->materials.address;
        memcpy(rows + page_bytes + i * sizeof draw, &draw, sizeof draw);
    }
    lists->hidden_bits[index] =
        selection->mask ? object_bits_get_address(&selection->mask->hidden) : NO_INDEX;
    struct gl_buffer *buffer = &lists->buffers[index][slot];
    if (!gl_buffer_reserve_upload(buffer, round_capacity(bytes), 0, error))
        return false;
    if (bytes)
        glNamedBufferSubData(buffer->name, 0, (GLsizeiptr)bytes, rows);
    return true;
}

static void select_pages(struct page_lists *lists, struct gpu_scene *scene, const struct pass_params *pass)
{
    struct selection_view view = pass_camera_get_selection_view(pass, scene->scene->metadata);
    lists->min_footprint = view.min_footprint;
    lists->camera_params = pass->camera_params;
    lists->list_count = pass->shadow_params == pass->camera_params ? 1 : 2;
    if (lists->list_count == 2) {
        page_selection_compute(&lists->selections[1], scene, &view, pass->shadow_params, pass->camera_params);
        view.has_shadows = false;
    }
    page_selection_compute(&lists->selections[0], scene, &view, pass->camera_params, pass->shadow_params);
    lists->bounds = lists->selections[0].bounds;
    memcpy(lists->bounds.casters, lists->selections[lists->list_count - 1].bounds.casters,
           sizeof lists->bounds.casters);
}

enum load_status page_lists_prepare(struct page_lists *lists, struct pass_context *context,
                                    const struct pass_params *pass, struct load_options options,
                                    struct error *error)
{
    select_pages(lists, context->scene, pass);
    if (!set_instance_counts(lists, context, error))
        return LOAD_FAILED;
    struct load_request request = {.selections = lists->selections,
                                   .selection_count = lists->list_count,
                                   .needs_indices = context->base_variant & VARIANT_RASTER_FIXED,
                                   .needs_colors = pass->camera_params->output == OUTPUT_COLOR,
                                   .may_move_blocks = options.may_move_blocks,
                                   .max_upload_bytes = options.max_upload_bytes};
    enum load_status status =
        page_loader_load(context->scene->cache, &request, &lists->texture_level_bias, error);
    if (status != LOAD_COMPLETE)
        return status;

    const struct object_mask *mask = lists->selections[0].mask;
    lists->selected_bits = mask && request.needs_colors ? object_bits_get_address(&mask->selected) : NO_INDEX;
    context->hides_objects = false;
    for (int i = 0; i < lists->list_count; i++) {
        if (!upload_list(lists, i, context->device->queue.slot, error))
            return LOAD_FAILED;
        context->hides_objects |= lists->hidden_bits[i] != NO_INDEX;
    }
    size_t transform_bytes = context->group_instance_capacity * sizeof(struct InstanceTransform);
    bool is_reserved = gl_buffer_reserve(&lists->instance_transforms, transform_bytes, GL_RGBA32UI, error) &&
                       pass_compile_program(context, EXPAND_SHADER, 0, error);
    return is_reserved ? LOAD_COMPLETE : LOAD_FAILED;
}

void page_lists_expand(struct page_lists *lists, struct pass_context *context,
                       const struct render_params *params)
{
    const struct gpu_pool *pools = context->scene->cache->pools;
    pass_bind_texture(context, TEXTURE_GEOMETRY_ROWS, pools[POOL_GEOMETRY].buffer.texture);
    pass_bind_texture(context, TEXTURE_TEXEL_WORDS, pools[POOL_TEXELS].buffer.texture);
    pass_bind_texture(context, TEXTURE_TEXELS, pools[POOL_TEXELS].second_texture);
    pass_bind_texture(context, TEXTURE_INSTANCE_TRANSFORMS, lists->instance_transforms.texture);
    pass_bind_storage(context, STORAGE_POOL_ROWS, &pools[POOL_GEOMETRY].buffer);
    pass_bind_storage(context, STORAGE_INSTANCE_TRANSFORMS, &lists->instance_transforms);

    int index = params != lists->camera_params;
    const struct page_selection *selection = &lists->selections[index];
    pass_bind_storage(context, STORAGE_SCRATCH_A, &lists->buffers[index][context->device->queue.slot]);
    pass_use_program(context, EXPAND_SHADER, 0);
    pass_set_uniform(context, 0, selection->pages->len);
    pass_set_uniform(context, 1, selection->group_instance_count);
    pass_set_uniform(context, 2, lists->hidden_bits[index]);
    size_t thread_count = MAX((size_t)selection->pages->len * EXPAND_LANE_COUNT,
                              context->group_instance_count - selection->group_instance_count);
    pass_dispatch_compute(
        context, MIN(compute_group_count(thread_count, EXPAND_WORKGROUP_SIZE), MAX_EXPAND_WORKGROUPS), 1, 1);
}
