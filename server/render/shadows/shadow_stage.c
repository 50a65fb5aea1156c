#include "server/render/shadows/shadow_stage.h"

#include <glib.h>
#include <string.h>

#include "server/render/core/linear_form.h"
#include "server/render/core/sun_direction.h"

#define EDGE_FILTER_RADIUS 0.9F /* pixels */

_Static_assert(GPU_SPLIT_PRACTICAL == SPLIT_PRACTICAL && GPU_SPLIT_LOGARITHMIC == SPLIT_LOGARITHMIC &&
                   GPU_SPLIT_UNIFORM == SPLIT_UNIFORM,
               "GPU_SPLIT_* must equal SPLIT_*");

void shadow_stage_init(struct shadow_stage *stage, struct pass_context *context, struct culler *culler,
                       struct rasterizer *rasterizer)
{
    *stage = (struct shadow_stage){
        .uniforms = pass_add_uniform_block(context, UNIFORM_SHADOW, sizeof *stage->uniforms),
    };
    cascades_init(&stage->cascades, culler, rasterizer);
}

void shadow_stage_destroy(struct shadow_stage *stage)
{
    cascades_destroy(&stage->cascades);
    moment_maps_destroy(&stage->moment_maps);
    caster_grid_destroy(&stage->caster_grid);
    shadow_volumes_destroy(&stage->volumes);
}

static void set_light_uniforms(struct ShadowUniforms *uniforms, const struct pass_params *pass,
                               const float eye_local[3])
{
    /* The basis at the disc's center. Seen from the sun, x points right and y down, as in the image. */
    double azimuth = RADIANS(pass->sun.azimuth), tangent = pass_get_sun_tangent(pass);
    double disc_center[3], axes[3][3] = {{-cos(azimuth), 0, -sin(azimuth)}};
    double *right = axes[0], *down = axes[1], *to_light = axes[2];
    pass_get_sun_direction(pass, disc_center);
    dvec3_cross(right, disc_center, down);
    for (int i = 0; i < 3; i++)
        right[i] = cos(pass->disc_rotation) * right[i] + sin(pass->disc_rotation) * down[i];
    dvec3_cross(right, disc_center, down);

    /* Point z at this pass's sample of the disc, and orthonormalize again. */
    dvec3_add_scaled(disc_center, right, tangent * pass->sun_offset[0], to_light);
    dvec3_add_scaled(to_light, down, tangent * pass->sun_offset[1], to_light);
    dvec3_normalize(to_light);
    dvec3_cross(right, to_light, down);
    dvec3_normalize(down);
    dvec3_cross(to_light, down, right);

    /* The translation is relative to the scene's origin, so the texel grid does not move with the camera. */
    double scene_origin[3] = {-eye_local[0], -eye_local[1], -eye_local[2]};
    for (int i = 0; i < 3; i++)
        vec4_store_linear_form(uniforms->light_from_eye[i], axes[i], 1, scene_origin, 0);
    uniforms->sun_tangent = (float)(tangent * pass->sun_radius_fraction);
    if (disc_center[1] > 0 && to_light[1] > 0)
        uniforms->flags |= SHADOW_FLAG_SUN_UP;
}

static void set_caster_slab_uniforms(struct ShadowUniforms *uniforms, float position_epsilon)
{
    const float huge = 1e30F, min_rate = 1e-9F;
    for (int axis = 0; axis < 3; axis++) {
        /* The cone's two sides advance along the axis at these rates, of which only the second can be
         * negative. */
        float direction = uniforms->light_from_eye[2][axis], sign = direction < 0 ? -1 : 1;
        float fast_rate = fmaxf(fabsf(direction) + uniforms->sun_tangent, min_rate),
              slow_rate = fabsf(direction) - uniforms->sun_tangent;
        bool has_exit = slow_rate > -min_rate;
        uniforms->entry_plane[axis] =
            (direction < 0 ? uniforms->caster_max : uniforms->caster_min)[axis] - sign * position_epsilon;
        uniforms->exit_plane[axis] =
            (direction < 0 ? uniforms->caster_min : uniforms->caster_max)[axis] + sign * position_epsilon;
        uniforms->entry_scale[axis] = -sign / fast_rate;
        uniforms->exit_scale[axis] = -sign / (has_exit ? fmaxf(slow_rate, min_rate) : slow_rate);
        uniforms->exit_lower_bias[axis] = has_exit ? -huge : 0;
        uniforms->exit_upper_bias[axis] = has_exit ? 0 : huge;
    }
}

static unsigned get_setting_flags(const struct render_params *params)
{
    const struct shadow_settings *settings = &params->shadow;
    bool has_fixed_filter = settings->filter == FILTER_FIXED || settings->technique == TECHNIQUE_VSM;
    return (settings->fit == FIT_FRUSTUM ? SHADOW_FLAG_FIT_FRUSTUM : 0) |
           (settings->moments == MOMENTS_CLASSIC ? SHADOW_FLAG_CLASSIC_MOMENTS : 0) |
           (has_fixed_filter ? SHADOW_FLAG_FIXED_FILTER : 0) |
           (settings->frozen || params->output == OUTPUT_MAPS ? SHADOW_FLAG_FULL_MAPS : 0);
}

/* Color filters every shadow edge over the pixel, or over its part of the pixel if the passes are jittered. A
 * single sample of the shadow output widens only the penumbras of distant casters, so that they do not
 * flicker. */
static void set_edge_filter_uniforms(struct ShadowUniforms *uniforms, const struct pass_params *pass)
{
    const struct render_params *params = pass->shadow_params;
    bool is_color = !output_is_scalar(params->output) && (pass->color_weight > 0 || pass->tints_difference);
    if (output_is_accumulated(params->output) || (params->samples > 1 && !is_color))
        return;
    uniforms->edge_filter_radius =
        EDGE_FILTER_RADIUS * sqrtf((float)fmax(pass->color_weight, fabs(pass->value_weight)));
    uniforms->flags |= is_color ? SHADOW_FLAG_FILTER_ALL_EDGES : 0;
}

/* Whether one pass gives both color and the shadow output, whose edge filters differ. */
static bool needs_dual_mask(const struct shadow_stage *stage, const struct pass_params *pass)
{
    return stage->technique->data == SHADOW_DATA_CASTER_GRID && !pass->tints_difference &&
           (pass->job_arrays & SHADED_OUTPUTS) == SHADED_OUTPUTS && pass->shadow_params->samples == 1;
}

void shadow_stage_update_uniforms(struct shadow_stage *stage, const struct pass_context *context,
                                  const struct pass_params *pass, const struct pass_camera *camera)
{
    const struct shadow_settings *settings = &pass->shadow_params->shadow;
    stage->technique = technique_get_descriptor(pass->shadow_params);
    struct shadow_map_size size = {.resolution = settings->resolution,
                                   .cascade_count = MIN(stage->technique->max_cascades, settings->cascades)};
    cascades_set_size(&stage->cascades, size);

    /* The penumbra width assumes an elevation of 45 degrees, so that the splits do not move with the sun. */
    double caster_height = context->scene->scene->metadata->caster_height;
    struct ShadowUniforms *uniforms = stage->uniforms;
    *uniforms = (struct ShadowUniforms){
        .flags = get_setting_flags(pass->shadow_params),
        .cascade_count = size.cascade_count,
        .map_resolution = size.resolution,
        .split_scheme = camera->is_fit_orthographic ? SPLIT_UNIFORM : settings->split,
        .anisotropy = settings->anisotropy,
        .split_lambda = (float)settings->lambda,
        .cascade_overlap = (float)settings->overlap,
        .blur_sigma = (float)settings->blur,
        .bleed_reduction = (float)settings->bleed,
        .bias_scale = (float)settings->bias,
        .typical_penumbra = (float)(2 * pass_get_sun_tangent(pass) * caster_height * G_SQRT2),
    };
    memcpy(uniforms->split_plane, camera->fit_depth_plane, sizeof uniforms->split_plane);
    memcpy(uniforms->caster_min, camera->caster_bounds[0], sizeof uniforms->caster_min);
    memcpy(uniforms->caster_max, camera->caster_bounds[1], sizeof uniforms->caster_max);
    set_light_uniforms(uniforms, pass, context->camera->eye_local);
    set_caster_slab_uniforms(uniforms, context->camera->position_epsilon);
    set_edge_filter_uniforms(uniforms, pass);
    stage->caster_grid.variant = needs_dual_mask(stage, pass) ? VARIANT_DUAL_SHADOW_MASK : 0;
    caster_grid_update_uniforms(uniforms, context->camera, pass->camera_params);
}

bool shadow_stage_reserve(struct shadow_stage *stage, struct pass_context *context, struct error *error)
{
    switch (stage->technique->data) {
    case SHADOW_DATA_DEPTH_MAPS:
        return cascades_reserve_maps(&stage->cascades, context, false, error);
    case SHADOW_DATA_MOMENT_MAPS:
        return moment_maps_reserve(&stage->moment_maps, &stage->cascades, context, error);
    case SHADOW_DATA_CASTER_GRID:
        return moment_maps_reserve(&stage->moment_maps, &stage->cascades, context, error) &&
               caster_grid_reserve(&stage->caster_grid, &stage->cascades, stage->uniforms, context, error);
    case SHADOW_DATA_VOLUME_MASK:
        return shadow_volumes_reserve(&stage->volumes, &stage->cascades, context, error);
    case SHADOW_DATA_NONE:
        break;
    }
    return true;
}

void shadow_stage_render(struct shadow_stage *stage, struct pass_context *context,
                         const struct pass_params *pass)
{
    /* In a difference comparison, the casters have other layer transforms than the receivers. */
    if (stage->technique->data != SHADOW_DATA_NONE && pass->shadow_params != pass->camera_params)
        page_lists_expand(&stage->cascades.culler->pages, context, pass->shadow_params);

    switch (stage->technique->data) {
    case SHADOW_DATA_DEPTH_MAPS:
        cascades_render_maps(&stage->cascades, context, NULL);
        break;
    case SHADOW_DATA_MOMENT_MAPS:
        moment_maps_render(&stage->moment_maps, &stage->cascades, context);
        break;
    case SHADOW_DATA_CASTER_GRID:
        caster_grid_clear(&stage->caster_grid, stage->uniforms, context);
        moment_maps_render(&stage->moment_maps, &stage->cascades, context);
        caster_grid_render_mask(&stage->caster_grid, &stage->cascades, stage->uniforms, context);
        break;
    case SHADOW_DATA_VOLUME_MASK:
        shadow_volumes_render_mask(&stage->volumes, &stage->cascades, context);
        break;
    case SHADOW_DATA_NONE:
        break;
    }
}

unsigned shadow_stage_get_shader_variant(const struct shadow_stage *stage)
{
    return (stage->uniforms->flags & SHADOW_FLAG_FIXED_FILTER ? VARIANT_FIXED_FILTER : 0) |
           stage->caster_grid.variant;
}
