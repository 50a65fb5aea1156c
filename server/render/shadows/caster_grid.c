#include "server/render/shadows/caster_grid.h"

#include <glib.h>
#include <math.h>

#include "server/render/shadows/disc_masks.h"

#define RECEIVERS_SHADER "shadows/grid_receivers.comp"
#define CLUSTERS_SHADER "shadows/grid_clusters.comp"
#define TILES_SHADER "shadows/grid_tiles.comp"
#define BLOCKS_SHADER "shadows/grid_blocks.comp"
#define RESET_SHADER "shadows/grid_reset.comp"
#define TEST_SHADER "shadows/grid_test.comp"
#define FILTER_SHADER "shadows/grid_filter.comp"

/* Of the kernels that loop over a list. */
struct workgroup_counts {
    GLuint clusters, queue_per_pool, filter;
    GLuint dispatch_count; /* of each binning kernel */
};

static const struct workgroup_counts gpu_counts = {4224, 66, 1056, 1};
/* llvmpipe executes the whole shader even for an idle workgroup, but ends a thread after 65,535 iterations.
 */
static const struct workgroup_counts software_counts = {2048, 4, 256, 4};
/* The second attempt's workgroups are idle in nearly every pass. */
static const struct workgroup_counts gpu_retry_counts = {2048, 24, 0, 1};
static const struct workgroup_counts software_retry_counts = {1024, 4, 0, 1};

/* Capacities follow the pixel count between these limits. The upper one keeps each buffer within Mesa's
 * storage block size. */
#define MIN_CAPACITY_PIXELS 524288U
#define MAX_CAPACITY_PIXELS 2785280U
#define MIN_GRID_RESOLUTION 64U
#define RECORD_BYTES 8 /* of a node or a queue entry */

void caster_grid_destroy(struct caster_grid *grid)
{
    gl_buffer_free(&grid->tiles);
    gl_buffer_free(&grid->triangles);
    gl_buffer_free(&grid->nodes);
    gl_buffer_free(&grid->queues);
    gl_buffer_free(&grid->disc_masks);
    gl_texture_free(&grid->shadow_mask);
    gl_texture_free(&grid->dual_shadow_mask);
}

static struct gl_texture *get_shadow_mask(struct caster_grid *grid)
{
    return grid->variant ? &grid->dual_shadow_mask : &grid->shadow_mask;
}

void caster_grid_update_uniforms(struct ShadowUniforms *uniforms, const struct CameraUniforms *camera,
                                 const struct render_params *params)
{
    /* A finer level of detail, which multi-sample images also have, gives more triangles for each pixel. */
    double lod_error = fmax(fmin(params->lod_error, 1), 0.01) * (params->samples > 1 ? 0.5 : 1);
    double pixel_count = fmax((double)camera->width * camera->height / (lod_error * lod_error),
                              render_params_count_exact_triangles(params));

    /* A cell has at least one texel, and four cascades have at most as many cells as there are pixels. */
    uniforms->grid_resolution = MIN(uniforms->map_resolution, MAX_GRID_RESOLUTION);
    while (uniforms->grid_resolution > MIN_GRID_RESOLUTION &&
           2.0 * uniforms->grid_resolution > sqrt(pixel_count))
        uniforms->grid_resolution /= 2;

    uniforms->grid_pool_capacity =
        (uint)CLAMP(pixel_count, MIN_CAPACITY_PIXELS, MAX_CAPACITY_PIXELS) / GRID_POOL_COUNT;
}

static GLuint count_blocks(const struct ShadowUniforms *uniforms)
{
    return uniforms->grid_resolution * uniforms->grid_resolution * uniforms->cascade_count / 16;
}

static size_t get_tile_buffer_size(const struct ShadowUniforms *uniforms)
{
    return sizeof(struct GridHeader) + sizeof(uint) * GRID_TILE_WORDS * (count_blocks(uniforms) / 16);
}

static bool reserve_disc_masks(struct gl_buffer *buffer, struct error *error)
{
    if (buffer->name)
        return true;
    uint64_t masks[DISC_MASK_ANGLES][DISC_MASK_OFFSETS];
    disc_masks_compute(masks);
    if (!gl_buffer_reserve_upload(buffer, sizeof masks, GL_RG32UI, error))
        return false;
    glNamedBufferSubData(buffer->name, 0, sizeof masks, masks);
    return true;
}

static unsigned get_clusters_variant(const struct cascades *cascades)
{
    return VARIANT_CASTERS | cascades->rasterizer->cull_variant;
}

bool caster_grid_reserve(struct caster_grid *grid, const struct cascades *cascades,
                         const struct ShadowUniforms *uniforms, struct pass_context *context,
                         struct error *error)
{
    size_t capacity = (size_t)GRID_POOL_COUNT * uniforms->grid_pool_capacity;
    struct gl_texture_shape shape = {grid->variant ? GL_RGBA32F : GL_R32F, (int)context->camera->width,
                                     (int)context->camera->height, 0, 1};
    size_t queue_capacity =
        MAX((1 + GRID_BLOCKS_PER_TRIANGLE) * capacity, (size_t)shape.width * shape.height);
    return gl_buffer_reserve(&grid->tiles, get_tile_buffer_size(uniforms), GL_RGBA32UI, error) &&
           gl_buffer_reserve(&grid->triangles, sizeof(struct GridTriangle) * capacity, GL_RGBA32UI, error) &&
           pass_check_cancel_flag(context, error) &&
           gl_buffer_reserve(&grid->nodes, capacity * GRID_NODES_PER_TRIANGLE * RECORD_BYTES, GL_RG32UI,
                             error) &&
           pass_check_cancel_flag(context, error) &&
           gl_buffer_reserve(&grid->queues, queue_capacity * RECORD_BYTES, 0, error) &&
           gl_texture_reserve(get_shadow_mask(grid), shape, error) &&
           reserve_disc_masks(&grid->disc_masks, error) &&
           pass_compile_program(context, RECEIVERS_SHADER, grid->variant, error) &&
           pass_compile_program(context, CLUSTERS_SHADER, get_clusters_variant(cascades), error) &&
           pass_compile_program(context, TILES_SHADER, 0, error) &&
           pass_compile_program(context, BLOCKS_SHADER, 0, error) &&
           pass_compile_program(context, RESET_SHADER, 0, error) &&
           pass_compile_program(context, TEST_SHADER, grid->variant, error) &&
           pass_compile_program(context, FILTER_SHADER, grid->variant, error);
}

void caster_grid_clear(struct caster_grid *grid, const struct ShadowUniforms *uniforms,
                       struct pass_context *context)
{
    pass_clear_buffer(context, &grid->tiles, 0, get_tile_buffer_size(uniforms));
}

static void dispatch_binning(struct pass_context *context, GLuint group_count_x, GLuint group_count_y,
                             GLuint dispatch_count)
{
    pass_set_uniform(context, 1, dispatch_count);
    for (GLuint index = 0; index < dispatch_count; index++) {
        pass_set_uniform(context, 0, index);
        pass_dispatch_list_kernel(context, group_count_x / dispatch_count, group_count_y);
    }
}

static void bin_casters(const struct cascades *cascades, struct pass_context *context,
                        const struct workgroup_counts *counts, GLuint attempt)
{
    pass_set_uniform(context, 2, attempt);
    pass_use_program(context, CLUSTERS_SHADER, get_clusters_variant(cascades));
    dispatch_binning(context, counts->clusters, 1, counts->dispatch_count);
    pass_use_program(context, TILES_SHADER, 0);
    dispatch_binning(context, counts->queue_per_pool, GRID_POOL_COUNT, counts->dispatch_count);
    pass_use_program(context, BLOCKS_SHADER, 0);
    dispatch_binning(context, counts->queue_per_pool, GRID_POOL_COUNT, counts->dispatch_count);
}

void caster_grid_render_mask(struct caster_grid *grid, const struct cascades *cascades,
                             const struct ShadowUniforms *uniforms, struct pass_context *context)
{
    pass_bind_storage(context, STORAGE_GRID_TILES, &grid->tiles);
    pass_bind_storage(context, STORAGE_GRID_TRIANGLES, &grid->triangles);
    pass_bind_storage(context, STORAGE_GRID_NODES, &grid->nodes);
    pass_bind_storage(context, STORAGE_GRID_QUEUES, &grid->queues);
    pass_bind_texture(context, TEXTURE_GRID_TILES, grid->tiles.texture);
    pass_bind_texture(context, TEXTURE_GRID_TRIANGLES, grid->triangles.texture);
    pass_bind_texture(context, TEXTURE_GRID_NODES, grid->nodes.texture);
    pass_bind_texture(context, TEXTURE_DISC_MASKS, grid->disc_masks.texture);
    pass_bind_image(context, 0, get_shadow_mask(grid), 0);
    pass_use_program(context, RECEIVERS_SHADER, grid->variant);
    pass_dispatch_pixels(context);

    bool is_software = context->device->is_synchronous;
    const struct workgroup_counts *counts = is_software ? &software_counts : &gpu_counts;
    bin_casters(cascades, context, counts, GRID_ATTEMPT_DILATED);
    pass_use_program(context, RESET_SHADER, 0);
    pass_dispatch_compute(context, count_blocks(uniforms) / GRID_POOL_COUNT, 1, 1);
    bin_casters(cascades, context, is_software ? &software_retry_counts : &gpu_retry_counts,
                GRID_ATTEMPT_UNDILATED);

    pass_use_program(context, TEST_SHADER, grid->variant);
    pass_dispatch_pixels(context);
    pass_use_program(context, FILTER_SHADER, grid->variant);
    pass_dispatch_list_kernel(context, counts->filter, 1);
    pass_bind_texture(context, TEXTURE_SHADOW_MASK, get_shadow_mask(grid)->name);
    pass_record_time(context, RENDER_STAGE_EDGES);
}
