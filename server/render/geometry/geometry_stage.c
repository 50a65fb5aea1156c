#include "server/render/geometry/geometry_stage.h"

#include "server/scene/ground_relief.h"

#define OCCLUDER_DEPTH_SHADER "geometry/hiz_occluders.comp"
#define GBUFFER_SHADER "geometry/gbuffer.comp"

void geometry_stage_init(struct geometry_stage *stage, struct pass_context *context,
                         struct rasterizer *rasterizer)
{
    *stage = (struct geometry_stage){
        .uniforms = pass_add_uniform_block(context, UNIFORM_GEOMETRY, sizeof *stage->uniforms),
        .rasterizer = rasterizer,
        .occluder_pyramid.view_count = 1,
    };
    culler_init(&stage->culler);
}

void geometry_stage_destroy(struct geometry_stage *stage)
{
    culler_destroy(&stage->culler);
    depth_pyramid_destroy(&stage->occluder_pyramid);
    gl_texture_free(&stage->gbuffer_geometry);
    gl_texture_free(&stage->gbuffer_material);
    gl_texture_free(&stage->gbuffer_object);
    gl_texture_free(&stage->block_depths);
}

/* Rounded up to whole workgroups. */
static GLuint count_hiz_cells(GLuint pixel_count)
{
    return compute_group_count(pixel_count, HIZ_WORKGROUP_CELLS << HIZ_CELL_SHIFT) * HIZ_WORKGROUP_CELLS;
}

static void set_ground_uniforms(struct GeometryUniforms *uniforms, const struct pass_context *context,
                                const struct render_params *params)
{
    const struct scene_metadata *metadata = context->scene->scene->metadata;
    const struct ground_relief *relief = metadata->ground_relief;
    const struct height_grid *levels = metadata->outdoor_levels;
    double eye_x = metadata->origin[0] + context->camera->eye_local[0],
           eye_z = metadata->origin[2] + context->camera->eye_local[2];
    if (params->has_ground_relief) {
        uniforms->relief_x = (float)(relief->grid->origin[0] - eye_x);
        uniforms->relief_z = (float)(relief->grid->origin[2] - eye_z);
        uniforms->relief_cell_size = (float)relief->grid->cell_size;
        uniforms->relief_max_height = relief->max_height;
    }
    if (levels && context->camera->flags & CAMERA_FLAG_GROUND_VIEW) {
        uniforms->outdoor_x = (float)(levels->origin[0] - eye_x);
        uniforms->outdoor_z = (float)(levels->origin[2] - eye_z);
        uniforms->outdoor_cell_size = (float)levels->cell_size;
    }
}

void geometry_stage_update_uniforms(struct geometry_stage *stage, const struct pass_context *context,
                                    const struct pass_params *pass)
{
    const struct CameraUniforms *camera = context->camera;
    struct depth_pyramid *pyramid = &stage->occluder_pyramid;
    pyramid->column_count = count_hiz_cells(camera->width);
    pyramid->row_count = count_hiz_cells(camera->height);

    const struct render_params *params = pass->camera_params;
    const struct page_lists *pages = &stage->culler.pages;
    float lod_error_pixels = pass_get_lod_error(pass);
    bool stores_objects = (pass->job_arrays | OUTPUT_BIT(params->output)) & OUTPUT_BIT(OUTPUT_OBJECT_INDEX);
    *stage->uniforms = (struct GeometryUniforms){
        .lod_base = lod_error_pixels * camera->pixel_base,
        .lod_slope = lod_error_pixels * camera->pixel_slope,
        .selected_bits = pages->selected_bits,
        .min_footprint = pages->min_footprint,
        .texture_level_bias = (float)pages->texture_level_bias,
        .group_instance_count = context->group_instance_count,
        .hiz_stride = pyramid->column_count,
        .hiz_row_count = 2 * pyramid->row_count,
        .flags = stores_objects ? GEOMETRY_FLAG_STORE_OBJECTS : 0,
    };
    set_ground_uniforms(stage->uniforms, context, params);
}

static unsigned get_gbuffer_variant(const struct geometry_stage *stage)
{
    return stage->uniforms->relief_cell_size > 0 ? VARIANT_GROUND_RELIEF : 0;
}

bool geometry_stage_reserve(struct geometry_stage *stage, struct pass_context *context, struct error *error)
{
    struct rasterizer *rasterizer = stage->rasterizer;
    struct gl_texture_shape shape = {GL_RG32UI, (int)context->camera->width, (int)context->camera->height, 0,
                                     1};
    struct gl_texture_shape object_shape = {GL_R32UI, shape.width, shape.height, 0, 1};
    struct gl_texture_shape block_shape = {GL_R32F, shape.width / AO_BLOCK_SIZE + 1,
                                           shape.height / AO_BLOCK_SIZE + 1, 0, 1};
    return culler_reserve(&stage->culler, context, rasterizer->cull_variant, 1, error) &&
           depth_pyramid_reserve(&stage->occluder_pyramid, context, error) &&
           rasterizer->reserve_visibility_buffer(rasterizer, context, error) &&
           gl_texture_reserve(&stage->gbuffer_geometry, shape, error) &&
           gl_texture_reserve(&stage->gbuffer_material, shape, error) &&
           gl_texture_reserve(&stage->block_depths, block_shape, error) &&
           (!(stage->uniforms->flags & GEOMETRY_FLAG_STORE_OBJECTS) ||
            gl_texture_reserve(&stage->gbuffer_object, object_shape, error)) &&
           gpu_scene_upload_ground_grids(context->scene, error) &&
           pass_compile_program(context, OCCLUDER_DEPTH_SHADER, 0, error) &&
           pass_compile_program(context, GBUFFER_SHADER, get_gbuffer_variant(stage), error);
}

static void draw_cull_phase(struct geometry_stage *stage, struct pass_context *context, unsigned phase)
{
    culler_cull_clusters(&stage->culler, context, phase, stage->rasterizer->cull_variant, 1);
    stage->rasterizer->draw_visibility_buffer(stage->rasterizer, context, phase);
    pass_record_time(context, RENDER_STAGE_VISIBILITY);
}

void geometry_stage_render(struct geometry_stage *stage, struct pass_context *context,
                           const struct render_params *params)
{
    GLuint width = context->camera->width, height = context->camera->height;
    pass_clear_counters(context, 0, offsetof(struct GpuCounters, phases[CULL_PHASE_CASTERS]));
    depth_pyramid_clear(&stage->occluder_pyramid, context);
    page_lists_expand(&stage->culler.pages, context, params);

    /* Phase 1: draw the clusters that are large on screen. */
    draw_cull_phase(stage, context, CULL_PHASE_OCCLUDERS);

    /* Phase 2: build the Hi-Z pyramid from their depths, and draw the other clusters that pass its test. */
    pass_use_program(context, OCCLUDER_DEPTH_SHADER, 0);
    pass_dispatch_compute(context, compute_group_count(width, 64),
                          compute_group_count(height, 1 << HIZ_CELL_SHIFT), 1);
    depth_pyramid_build_levels(&stage->occluder_pyramid, context);
    draw_cull_phase(stage, context, CULL_PHASE_OCCLUDEES);

    /* Resolve the visibility buffer into the G-buffer. */
    pass_bind_image(context, 0, &stage->gbuffer_geometry, 0);
    pass_bind_image(context, 1, &stage->gbuffer_material, 0);
    /* llvmpipe compiles the shader for the format of each image, even of one that it does not write. */
    bool stores_objects = stage->uniforms->flags & GEOMETRY_FLAG_STORE_OBJECTS;
    pass_bind_image(context, 2, stores_objects ? &stage->gbuffer_object : &stage->gbuffer_geometry, 0);
    pass_bind_image(context, 3, &stage->block_depths, 0);
    pass_bind_texture(context, TEXTURE_GROUND_RELIEF, context->scene->ground_relief.name);
    pass_bind_texture(context, TEXTURE_OUTDOOR_LEVELS, context->scene->outdoor_levels.name);
    pass_use_program(context, GBUFFER_SHADER, get_gbuffer_variant(stage));
    pass_dispatch_compute(context, compute_group_count(width, 16), compute_group_count(height, 8), 1);
    pass_bind_texture(context, TEXTURE_GBUFFER_GEOMETRY, stage->gbuffer_geometry.name);
    pass_bind_texture(context, TEXTURE_GBUFFER_MATERIAL, stage->gbuffer_material.name);
    pass_bind_texture(context, TEXTURE_GBUFFER_OBJECT, stage->gbuffer_object.name);
    pass_bind_texture(context, TEXTURE_BLOCK_DEPTHS, stage->block_depths.name);
    pass_record_time(context, RENDER_STAGE_SURFACE);
}
