/* Rasterization in compute shaders: one kernel draws small triangles and bins large ones into tiles, a second
 * finds where those tiles occlude one another, and a third draws them. */
#include <glib.h>

#include "server/render/raster/rasterizer.h"

#define CLUSTERS_SHADER "raster/clusters.comp"
#define COVERAGE_SHADER "raster/coverage.comp"
#define TILES_SHADER "raster/tiles.comp"
#define CLEAR_MAPS_SHADER "raster/clear_maps.comp"
/* As many as an H200 runs at once. More would only add the cost of launching idle ones. */
#define RASTER_WORKGROUP_COUNT 4224
#define CLEAR_WORKGROUP_COUNT 4096
#define QUEUED_TRIANGLE_BYTES 112
#define QUEUED_TILE_BYTES 8

struct compute_rasterizer {
    struct rasterizer base;
    struct gl_buffer triangle_queue, tile_queue;
    struct gl_buffer visibility_buffer; /* all zero between passes */
    struct gl_buffer shadow_maps;
    struct gl_buffer camera_coverage, caster_coverage;
};

/* Rounded up for pass_clear_buffer(). */
static size_t get_coverage_size(size_t width, size_t height, size_t view_count)
{
    size_t cell_size = 1 << COVERAGE_CELL_SHIFT;
    size_t cell_count =
        view_count * compute_group_count(width, cell_size) * compute_group_count(height, cell_size);
    return compute_group_count(cell_count * sizeof(uint), sizeof(vec4)) * sizeof(vec4);
}

static bool reserve_queues(struct compute_rasterizer *self, struct pass_context *context, unsigned variant,
                           struct error *error)
{
    size_t triangle_bytes = (size_t)MAX_QUEUED_TRIANGLES * QUEUED_TRIANGLE_BYTES;
    size_t tile_bytes = (size_t)2 * MAX_QUEUED_TILES * QUEUED_TILE_BYTES;
    return gl_buffer_reserve(&self->triangle_queue, triangle_bytes, 0, error) &&
           gl_buffer_reserve(&self->tile_queue, tile_bytes, 0, error) &&
           pass_compile_program(context, CLUSTERS_SHADER, variant, error) &&
           pass_compile_program(context, COVERAGE_SHADER, variant, error) &&
           pass_compile_program(context, TILES_SHADER, variant, error);
}

static bool reserve_visibility_buffer(struct rasterizer *base, struct pass_context *context,
                                      struct error *error)
{
    struct compute_rasterizer *self = (struct compute_rasterizer *)base;
    size_t pixel_count = (size_t)context->camera->width * context->camera->height;
    return reserve_queues(self, context, 0, error) &&
           gl_buffer_reserve(&self->camera_coverage,
                             get_coverage_size(context->camera->width, context->camera->height, 1), 0,
                             error) &&
           gl_buffer_reserve_zeroed(&self->visibility_buffer, pixel_count * sizeof(uint64_t), error);
}

static bool reserve_shadow_maps(struct rasterizer *base, struct pass_context *context,
                                struct shadow_map_size size, struct error *error)
{
    struct compute_rasterizer *self = (struct compute_rasterizer *)base;
    size_t bytes = sizeof(float) * size.resolution * size.resolution * size.cascade_count;
    GLint64 max_bytes;
    glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &max_bytes);
    if (bytes > (size_t)max_bytes)
        return error_set(error, ERROR_LIMIT,
                         "shadow.resolution %u with shadow.cascades %u needs %zu MB of shadow maps, but the "
                         "compute rasterizer's limit on this device is %zu MB: lower either setting",
                         size.resolution, size.cascade_count, bytes >> 20, (size_t)max_bytes >> 20);
    return reserve_queues(self, context, VARIANT_CASTERS, error) &&
           gl_buffer_reserve(&self->caster_coverage,
                             get_coverage_size(size.resolution, size.resolution, size.cascade_count), 0,
                             error) &&
           gl_buffer_reserve(&self->shadow_maps, bytes, 0, error) &&
           pass_compile_program(context, CLEAR_MAPS_SHADER, 0, error);
}

static void dispatch_kernel(struct pass_context *context, const char *shader, unsigned phase,
                            unsigned subpass)
{
    pass_use_program(context, shader, phase == CULL_PHASE_CASTERS ? VARIANT_CASTERS : 0);
    pass_set_uniform(context, 0, phase);
    pass_set_uniform(context, 1, subpass);
    pass_dispatch_list_kernel(context, RASTER_WORKGROUP_COUNT, 1);
}

static void rasterize_clusters(struct compute_rasterizer *self, struct pass_context *context, unsigned phase,
                               unsigned subpass_count)
{
    pass_bind_storage(context, STORAGE_VISIBILITY, &self->visibility_buffer);
    pass_bind_storage(context, STORAGE_SCRATCH_A, &self->triangle_queue);
    pass_bind_storage(context, STORAGE_SCRATCH_B, &self->tile_queue);
    for (unsigned subpass = 0; subpass < subpass_count; subpass++) {
        dispatch_kernel(context, CLUSTERS_SHADER, phase, subpass);
        /* The triangles of the occludee phase are too small to cover many cells. */
        if (subpass == 0 && phase != CULL_PHASE_OCCLUDEES)
            dispatch_kernel(context, COVERAGE_SHADER, phase, subpass);
        dispatch_kernel(context, TILES_SHADER, phase, subpass);
    }
}

static void draw_visibility_buffer(struct rasterizer *base, struct pass_context *context, unsigned phase)
{
    struct compute_rasterizer *self = (struct compute_rasterizer *)base;
    /* The barrier after the first kernel also orders this clear. */
    if (phase == CULL_PHASE_OCCLUDERS)
        pass_clear_buffer(context, &self->camera_coverage, 0,
                          get_coverage_size(context->camera->width, context->camera->height, 1));
    pass_bind_storage(context, STORAGE_COVERAGE, &self->camera_coverage);
    /* Without 64-bit atomics, depths and triangle ids are written in separate subpasses. */
    unsigned subpass_count = base->variant & VARIANT_ATOMIC_64 ? 1 : 2;
    rasterize_clusters(self, context, phase, subpass_count);
}

static void draw_shadow_maps(struct rasterizer *base, struct pass_context *context,
                             struct shadow_map_size size)
{
    struct compute_rasterizer *self = (struct compute_rasterizer *)base;
    pass_clear_buffer(context, &self->caster_coverage, 0,
                      get_coverage_size(size.resolution, size.resolution, size.cascade_count));
    pass_bind_storage(context, STORAGE_COVERAGE, &self->caster_coverage);
    pass_bind_storage(context, STORAGE_SHADOW_MAPS, &self->shadow_maps);
    pass_use_program(context, CLEAR_MAPS_SHADER, 0);
    pass_dispatch_list_kernel(context, CLEAR_WORKGROUP_COUNT, 1);
    rasterize_clusters(self, context, CULL_PHASE_CASTERS, 1);
}

static void destroy_rasterizer(struct rasterizer *base)
{
    struct compute_rasterizer *self = (struct compute_rasterizer *)base;
    gl_buffer_free(&self->triangle_queue);
    gl_buffer_free(&self->tile_queue);
    gl_buffer_free(&self->visibility_buffer);
    gl_buffer_free(&self->shadow_maps);
    gl_buffer_free(&self->camera_coverage);
    gl_buffer_free(&self->caster_coverage);
    g_free(self);
}

struct rasterizer *compute_rasterizer_create(const struct device_profile *profile)
{
    struct compute_rasterizer *self = g_new0(struct compute_rasterizer, 1);
    self->base = (struct rasterizer){
        .variant = (profile->has_64_bit_atomics ? VARIANT_ATOMIC_64 : 0) |
                   (profile->has_large_storage_blocks ? VARIANT_STORAGE_GEOMETRY : 0),
        .reserve_visibility_buffer = reserve_visibility_buffer,
        .draw_visibility_buffer = draw_visibility_buffer,
        .reserve_shadow_maps = reserve_shadow_maps,
        .draw_shadow_maps = draw_shadow_maps,
        .destroy = destroy_rasterizer,
    };
    return &self->base;
}
