#include "server/render/pass_executor.h"

#include "server/render/shading/array_export.h"

bool pass_executor_init(struct pass_executor *executor, struct pass_device *device, int index,
                        struct rasterizer *rasterizer, struct error *error)
{
    *executor = (struct pass_executor){.rasterizer = rasterizer};
    struct pass_context *context = &executor->context;
    if (!pass_context_init(context, device, index, rasterizer->variant, error))
        return false;
    geometry_stage_init(&executor->geometry, context, rasterizer);
    shadow_stage_init(&executor->shadows, context, &executor->geometry.culler, rasterizer);
    shading_stage_init(&executor->shading, context);
    return true;
}

void pass_executor_destroy(struct pass_executor *executor)
{
    shading_stage_destroy(&executor->shading);
    shadow_stage_destroy(&executor->shadows);
    geometry_stage_destroy(&executor->geometry);
    executor->rasterizer->destroy(executor->rasterizer);
    pass_context_destroy(&executor->context);
}

static bool sees_ground(const struct pass_params *pass)
{
    return pass->camera_params->camera.surface == SURFACE_GROUND;
}

static void update_uniforms(struct pass_executor *executor, const struct pass_params *pass,
                            enum camera_purpose purpose)
{
    struct pass_context *context = &executor->context;
    context->base_variant = executor->rasterizer->variant | (sees_ground(pass) ? VARIANT_PEELS_GROUND : 0);
    struct pass_camera camera =
        pass_camera_compute(pass, context->scene->scene->metadata, &executor->geometry.culler.pages.bounds,
                            purpose, context->camera);
    geometry_stage_update_uniforms(&executor->geometry, context, pass);
    shadow_stage_update_uniforms(&executor->shadows, context, pass, &camera);
    shading_stage_update_uniforms(&executor->shading, pass);
}

static struct shading_program get_shading_program(const struct shadow_stage *shadows)
{
    return (struct shading_program){shadows->technique->shader, shadow_stage_get_shader_variant(shadows)};
}

static bool needs_shading(const struct pass_params *pass)
{
    return !pass->job_arrays || pass->job_arrays & SHADED_OUTPUTS;
}

static bool writes_image(const struct pass_params *pass)
{
    return pass->is_last && !pass->job_arrays;
}

enum load_status pass_executor_load(struct pass_executor *executor, struct gpu_scene *scene,
                                    const struct pass_params *pass, struct load_options options,
                                    struct error *error)
{
    executor->context.scene = scene;
    return page_lists_prepare(&executor->geometry.culler.pages, &executor->context, pass, options, error);
}

static bool needs_occlusion_prepass(const struct pass_params *pass, const struct shading_target *target)
{
    return needs_shading(pass) && shading_needs_prepass(pass, target);
}

/* Leaves the uniforms of `pass` and `purpose` in the stages. */
static bool reserve_gbuffer(struct pass_executor *executor, const struct pass_params *pass,
                            enum camera_purpose purpose, struct error *error)
{
    update_uniforms(executor, pass, purpose);
    return geometry_stage_reserve(&executor->geometry, &executor->context, error);
}

bool pass_executor_reserve(struct pass_executor *executor, const struct pass_params *pass,
                           const struct shading_target *target, struct error *error)
{
    struct pass_context *context = &executor->context;
    if ((pass_needs_fit_prepass(pass) && !reserve_gbuffer(executor, pass, CAMERA_FOR_CASCADE_FIT, error)) ||
        (needs_occlusion_prepass(pass, target) &&
         !reserve_gbuffer(executor, pass, CAMERA_FOR_OCCLUSION, error)))
        return false;
    return reserve_gbuffer(executor, pass, CAMERA_FOR_IMAGE, error) &&
           shadow_stage_reserve(&executor->shadows, context, error) &&
           (!needs_shading(pass) ||
            shading_stage_reserve(&executor->shading, context, get_shading_program(&executor->shadows),
                                  target, error)) &&
           (!writes_image(pass) || output_stage_reserve(context, &target->output, error)) &&
           (!pass->job_arrays || array_export_reserve(context, error));
}

/* Leaves the uniforms of `pass` and `purpose` committed. */
static void render_gbuffer(struct pass_executor *executor, const struct pass_params *pass,
                           enum camera_purpose purpose)
{
    struct pass_params layer_pass = *pass;
    for (int layer = sees_ground(pass) ? GROUND_LAYER_LOWEST : GROUND_LAYER_PAVING;
         layer >= GROUND_LAYER_PAVING; layer--) {
        layer_pass.ground_layer = layer;
        update_uniforms(executor, &layer_pass, purpose);
        pass_commit_uniform_blocks(&executor->context);
        geometry_stage_render(&executor->geometry, &executor->context, pass->camera_params);
    }
}

void pass_executor_record(struct pass_executor *executor, const struct pass_params *pass,
                          const struct shading_target *target)
{
    struct pass_context *context = &executor->context;
    pass_begin_recording(context, pass->can_reuse_gbuffer);

    /* A pass that reuses the G-buffer also reuses its ambient occlusion. */
    if (!pass->can_reuse_gbuffer && needs_occlusion_prepass(pass, target)) {
        render_gbuffer(executor, pass, CAMERA_FOR_OCCLUSION);
        shading_stage_render_occlusion(&executor->shading, context);
        pass_record_time(context, RENDER_STAGE_SHADE);
    }

    bool has_prepass = pass_needs_fit_prepass(pass);
    if (has_prepass || !pass->can_reuse_gbuffer) {
        render_gbuffer(executor, pass, has_prepass ? CAMERA_FOR_CASCADE_FIT : CAMERA_FOR_IMAGE);
    } else {
        update_uniforms(executor, pass, CAMERA_FOR_IMAGE);
        pass_commit_uniform_blocks(context);
        if (pass->shadow_params == pass->camera_params) /* the selected casters follow the sun */
            page_lists_expand(&executor->geometry.culler.pages, context, pass->camera_params);
    }
    shadow_stage_render(&executor->shadows, context, pass);

    /* Replace the prepass's G-buffer with the image's. */
    if (has_prepass)
        render_gbuffer(executor, pass, CAMERA_FOR_IMAGE);
    if (needs_shading(pass))
        shading_stage_render(&executor->shading, context, get_shading_program(&executor->shadows), target);
    if (writes_image(pass))
        output_stage_render(context, &target->output);
    array_export_render(context, pass, target->accumulator, target->output.readback);
}
