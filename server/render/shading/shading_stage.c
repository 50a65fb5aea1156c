#include "server/render/shading/shading_stage.h"

#include <glib.h>

#include "server/render/core/linear_form.h"
#include "server/render/core/sun_direction.h"
#include "server/render/shading/sky_colors.h"

#define OCCLUSION_SHADER "shading/ambient_occlusion.comp"
#define ANTIALIAS_SHADER "shading/antialias.comp"
#define MIN_SUPERSAMPLES 4 /* from which jittered passes replace ANTIALIAS_SHADER */

_Static_assert(GPU_OUTPUT_DEPTH == OUTPUT_DEPTH && GPU_OUTPUT_CASCADES == OUTPUT_CASCADES &&
                   GPU_OUTPUT_LOD == OUTPUT_LOD && GPU_OUTPUT_DENSITY == OUTPUT_DENSITY &&
                   GPU_OUTPUT_MAPS == OUTPUT_MAPS,
               "GPU_OUTPUT_* must equal OUTPUT_*");

void shading_stage_init(struct shading_stage *stage, struct pass_context *context)
{
    stage->uniforms = pass_add_uniform_block(context, UNIFORM_SHADING, sizeof *stage->uniforms);
}

void shading_stage_destroy(struct shading_stage *stage)
{
    gl_texture_free(&stage->ambient_occlusion);
    gl_texture_free(&stage->shaded_image);
    gl_texture_free(&stage->antialiased_image);
}

void shading_stage_update_uniforms(struct shading_stage *stage, const struct pass_params *pass)
{
    struct ShadingUniforms *uniforms = stage->uniforms;
    struct occlusion_grid grid = stage->occlusion_grid = pass_get_occlusion_grid(pass);
    *uniforms = (struct ShadingUniforms){
        .output_kind = pass->camera_params->output,
        .flags = (pass->is_first ? SHADING_FLAG_FIRST_PASS : 0) |
                 (pass->is_last ? SHADING_FLAG_LAST_PASS : 0) |
                 (pass->tints_difference ? SHADING_FLAG_TINT_DIFFERENCE : 0) |
                 (pass->job_arrays ? SHADING_FLAG_KEEP_RESULT : 0),
        .color_weight = (float)pass->color_weight,
        .value_weight = (float)pass->value_weight,
        .sample_index = pass->sample_index,
        .first_column = pass->first_column,
        .end_column = pass->end_column,
        .occlusion_x = grid.offset[0],
        .occlusion_y = grid.offset[1],
        .occlusion_top_margin = pass->rect.top / AO_BLOCK_SIZE - grid.rect.top,
    };
    enum render_output output = pass->camera_params->output;
    if (output_is_accumulated(output))
        uniforms->flags |=
            SHADING_FLAG_SUM_DIRECTIONS | (output == OUTPUT_SUN_HOURS ? 0 : SHADING_FLAG_WEIGHT_BY_COSINE);
    stage->needs_antialiasing = pass->is_last && pass->camera_params->samples < MIN_SUPERSAMPLES;
    double sun_direction[3];
    pass_get_sun_direction(pass, sun_direction);
    vec4_store_linear_form(uniforms->sun_disc, sun_direction, 1, DVEC3_ZERO, pass_get_sun_tangent(pass));
    sky_colors_compute(pass->sun.elevation, uniforms->sun_color, uniforms->zenith_color,
                       uniforms->horizon_color);
}

static unsigned get_output_variant(const struct shading_stage *stage, const struct shading_target *target)
{
    bool is_debug_view =
        stage->uniforms->output_kind >= GPU_OUTPUT_CASCADES && target->output.layout != PIXELS_FLOAT;
    return (target->output.layout == PIXELS_FLOAT ? VARIANT_FLOAT_OUTPUT : 0) |
           (target->accumulator ? VARIANT_ACCUMULATE : 0) | (is_debug_view ? VARIANT_DEBUG_VIEW : 0);
}

static bool is_lit_color(unsigned output_kind, const struct shading_target *target)
{
    return target->output.layout != PIXELS_FLOAT && output_kind < GPU_OUTPUT_CASCADES;
}

/* With a border of one block. */
static struct gl_texture_shape get_occlusion_shape(const struct shading_stage *stage)
{
    struct pixel_rect blocks = stage->occlusion_grid.rect;
    return (struct gl_texture_shape){GL_R32UI, blocks.width + 2, blocks.height + 2, 0, 1};
}

bool shading_needs_prepass(const struct pass_params *pass, const struct shading_target *target)
{
    return is_lit_color(pass->camera_params->output, target) && pass_get_occlusion_grid(pass).needs_prepass;
}

static bool reserve_color_effects(struct shading_stage *stage, struct pass_context *context,
                                  struct gl_texture_shape image_shape, struct error *error)
{
    return gl_texture_reserve(&stage->ambient_occlusion, get_occlusion_shape(stage), error) &&
           gl_texture_reserve(&stage->antialiased_image, image_shape, error) &&
           pass_compile_program(context, OCCLUSION_SHADER, 0, error) &&
           pass_compile_program(context, ANTIALIAS_SHADER, 0, error);
}

bool shading_stage_reserve(struct shading_stage *stage, struct pass_context *context,
                           struct shading_program program, const struct shading_target *target,
                           struct error *error)
{
    struct gl_texture_shape shape = {GL_RGBA32F, (int)context->camera->width, (int)context->camera->height, 0,
                                     1};
    struct gl_texture_shape image_shape = {GL_RGBA8, shape.width, shape.height, 0, 1};
    return (!target->accumulator || gl_texture_reserve(target->accumulator, shape, error)) &&
           gl_texture_reserve(&stage->shaded_image, image_shape, error) &&
           (!is_lit_color(stage->uniforms->output_kind, target) ||
            reserve_color_effects(stage, context, image_shape, error)) &&
           pass_compile_program(context, program.shader, program.variant | get_output_variant(stage, target),
                                error);
}

void shading_stage_render_occlusion(struct shading_stage *stage, struct pass_context *context)
{
    struct gl_texture_shape blocks = get_occlusion_shape(stage);
    pass_bind_image(context, 0, &stage->ambient_occlusion, 0);
    pass_use_program(context, OCCLUSION_SHADER, 0);
    pass_set_uniform(context, 0, stage->occlusion_grid.needs_prepass);
    pass_dispatch_compute(context, compute_group_count(blocks.width, 8),
                          compute_group_count(blocks.height, 8), 1);
    pass_bind_texture(context, TEXTURE_AMBIENT_OCCLUSION, stage->ambient_occlusion.name);
}

static void antialias_image(struct shading_stage *stage, struct pass_context *context)
{
    pass_bind_image(context, 0, &stage->antialiased_image, 0);
    pass_use_program(context, ANTIALIAS_SHADER, 0);
    pass_dispatch_pixels(context);
    pass_bind_texture(context, TEXTURE_SHADED_IMAGE, stage->antialiased_image.name);
}

void shading_stage_render(struct shading_stage *stage, struct pass_context *context,
                          struct shading_program program, const struct shading_target *target)
{
    if (is_lit_color(stage->uniforms->output_kind, target) && !stage->occlusion_grid.needs_prepass)
        shading_stage_render_occlusion(stage, context);
    pass_bind_image(context, IMAGE_SHADED_IMAGE, &stage->shaded_image, 0);
    if (target->accumulator) {
        pass_wait_for_previous_pass(context);
        pass_bind_image(context, 0, target->accumulator, 0);
    }
    pass_use_program(context, program.shader, program.variant | get_output_variant(stage, target));
    pass_dispatch_pixels(context);
    pass_bind_texture(context, TEXTURE_SHADED_IMAGE, stage->shaded_image.name);
    if (stage->needs_antialiasing && is_lit_color(stage->uniforms->output_kind, target))
        antialias_image(stage, context);
    pass_record_time(context, RENDER_STAGE_SHADE);
}
