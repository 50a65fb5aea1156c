#include "server/render/shadows/cascades.h"

#include <glib.h>

#define DEPTH_RANGE_SHADER "cascades/depth_range.comp"
#define SPLITS_SHADER "cascades/splits.comp"
#define RECEIVER_BOUNDS_SHADER "cascades/receiver_bounds.comp"
#define PROJECTIONS_SHADER "cascades/fit.comp"
#define RECEIVER_DEPTH_SHADER "cascades/hiz_receivers.comp"
#define LIST_TILES_SHADER "cascades/list_tiles.comp"

void cascades_init(struct cascades *cascades, struct culler *culler, struct rasterizer *rasterizer)
{
    *cascades = (struct cascades){
        .culler = culler, .rasterizer = rasterizer, .receiver_pyramid.variant = VARIANT_CASTERS};
}

void cascades_destroy(struct cascades *cascades)
{
    depth_pyramid_destroy(&cascades->receiver_pyramid);
    gl_buffer_free(&cascades->tile_lists);
}

void cascades_set_size(struct cascades *cascades, struct shadow_map_size size)
{
    struct depth_pyramid *pyramid = &cascades->receiver_pyramid;
    cascades->size = size;
    pyramid->column_count = pyramid->row_count = MAX(size.resolution >> HIZ_CELL_SHIFT, HIZ_WORKGROUP_CELLS);
    pyramid->view_count = size.cascade_count;
}

bool cascades_reserve_fit(struct cascades *cascades, struct pass_context *context, struct error *error)
{
    return depth_pyramid_reserve(&cascades->receiver_pyramid, context, error) &&
           pass_compile_program(context, DEPTH_RANGE_SHADER, 0, error) &&
           pass_compile_program(context, SPLITS_SHADER, 0, error) &&
           pass_compile_program(context, RECEIVER_BOUNDS_SHADER, 0, error) &&
           pass_compile_program(context, PROJECTIONS_SHADER, 0, error) &&
           pass_compile_program(context, RECEIVER_DEPTH_SHADER, VARIANT_CASTERS, error);
}

static void update_cascade_set(struct pass_context *context, const char *shader)
{
    pass_use_program(context, shader, 0);
    pass_dispatch_without_barrier(context, 1, 1, 1);
    pass_insert_barrier(context, GL_SHADER_STORAGE_BARRIER_BIT | GL_UNIFORM_BARRIER_BIT);
}

void cascades_fit_receivers(struct cascades *cascades, struct pass_context *context)
{
    /* Reset the counters that follow those of the geometry stage. */
    pass_clear_counters(context, offsetof(struct GpuCounters, phases[CULL_PHASE_CASTERS]),
                        sizeof(struct GpuCounters));
    depth_pyramid_clear(&cascades->receiver_pyramid, context);
    pass_insert_barrier(context, GL_SHADER_STORAGE_BARRIER_BIT);

    /* Reduce the G-buffer to its depth range, and split that range. */
    GLuint width = context->camera->width, height = context->camera->height;
    GLuint group_columns = compute_group_count(width, 32), group_rows = compute_group_count(height, 32);
    pass_use_program(context, DEPTH_RANGE_SHADER, 0);
    pass_dispatch_compute(context, group_columns, compute_group_count(height, 128), 1);
    update_cascade_set(context, SPLITS_SHADER);

    /* Reduce each split's receivers to light-space bounds, and derive its projection. */
    pass_use_program(context, RECEIVER_BOUNDS_SHADER, 0);
    pass_dispatch_compute(context, group_columns, group_rows, 1);
    update_cascade_set(context, PROJECTIONS_SHADER);

    /* Record the receivers' depths in each shadow map, to cull the casters that cannot occlude any. */
    pass_use_program(context, RECEIVER_DEPTH_SHADER, VARIANT_CASTERS);
    pass_dispatch_compute(context, group_columns, group_rows, 1);
    depth_pyramid_build_levels(&cascades->receiver_pyramid, context);
    pass_record_time(context, RENDER_STAGE_FIT);
}

static unsigned get_tile_list_variant(bool has_moments)
{
    return VARIANT_CASTERS | (has_moments ? VARIANT_FOR_MOMENTS : 0);
}

bool cascades_reserve_maps(struct cascades *cascades, struct pass_context *context, bool has_moments,
                           struct error *error)
{
    struct rasterizer *rasterizer = cascades->rasterizer;
    struct shadow_map_size size = cascades->size;
    size_t tiles_per_side = size.resolution / MAP_TILE_SIZE;
    size_t tile_count = tiles_per_side * tiles_per_side * size.cascade_count;
    return cascades_reserve_fit(cascades, context, error) &&
           culler_reserve(cascades->culler, context, VARIANT_CASTERS | rasterizer->cull_variant,
                          size.cascade_count, error) &&
           gl_buffer_reserve(&cascades->tile_lists, 2 * tile_count * sizeof(uint), 0, error) &&
           pass_compile_program(context, LIST_TILES_SHADER, get_tile_list_variant(has_moments), error) &&
           rasterizer->reserve_shadow_maps(rasterizer, context, size, error);
}

void cascades_render_maps(struct cascades *cascades, struct pass_context *context,
                          const struct gl_buffer *moment_tile_states)
{
    struct rasterizer *rasterizer = cascades->rasterizer;
    struct shadow_map_size size = cascades->size;
    cascades_fit_receivers(cascades, context);

    /* List the tiles that receivers sample. No barrier follows, so this overlaps the caster culling. */
    GLuint groups_per_side = size.resolution / MAP_TILE_SIZE / 8;
    pass_bind_storage(context, STORAGE_MAP_TILES, &cascades->tile_lists);
    if (moment_tile_states)
        pass_bind_storage(context, STORAGE_SCRATCH_A, moment_tile_states);
    pass_use_program(context, LIST_TILES_SHADER, get_tile_list_variant(moment_tile_states != NULL));
    pass_dispatch_without_barrier(context, groups_per_side, groups_per_side, size.cascade_count);

    culler_cull_clusters(cascades->culler, context, CULL_PHASE_CASTERS, rasterizer->cull_variant,
                         size.cascade_count);
    rasterizer->draw_shadow_maps(rasterizer, context, size);
    pass_record_time(context, RENDER_STAGE_CASTERS);
}
