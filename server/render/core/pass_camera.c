#include "server/render/core/pass_camera.h"
#include "server/scene/ground_relief.h"

#include <cglm/cglm.h>
#include <glib.h>

#include "common/view/camera_model.h"
#include "server/render/core/linear_form.h"
#include "server/render/core/sun_direction.h"

#define MAX_FIT_PREPASS_SIZE 1920.0 /* pixels along the longer side */
/* Pages are selected for a larger frustum, because shadow filters read casters beside a receiver's own ray.
 */
#define SELECTION_MARGIN_PIXELS 4.0
#define SELECTION_MARGIN_FRACTION 0.02 /* of the image's height */
#define SELECTION_SUN_MARGIN 1.5       /* in radii of the sun's disc */

_Static_assert(GPU_GROUND_CLASSES == (1 << OBJECT_TERRAIN | 1 << OBJECT_ROAD | 1 << OBJECT_WATER) &&
                   GPU_OBJECT_BUILDING == OBJECT_BUILDING && GPU_OBJECT_VEGETATION == OBJECT_VEGETATION,
               "GPU_GROUND_CLASSES and GPU_OBJECT_* must match enum object_class");

/* In meters. Nobody stands under a surface with less headroom than the first. */
static const float ground_steps[] = {
    [GROUND_LAYER_TERRAIN] = 2, [GROUND_LAYER_PAVING] = 0.5F, [GROUND_LAYER_LOWEST] = 0};

/* A camera in eye space. */
struct camera_basis {
    double origin[3];
    double axes[3][3];
    bool is_orthographic;
    double pixel_size; /* meters if orthographic, else meters per meter of depth */
};

static struct camera_basis compute_basis(const struct camera *camera, const double eye_world[3],
                                         int image_height)
{
    struct camera_basis basis = {.is_orthographic = camera->projection == PROJECTION_ORTHOGRAPHIC};
    dvec3_add_scaled(camera->position, eye_world, -1, basis.origin);
    camera_compute_axes(camera, basis.axes);
    basis.pixel_size = camera_compute_pixel_size(camera, image_height);
    return basis;
}

/* Eye space is centered on the camera position after rounding to float, which is what shaders get. */
static void compute_eye(const struct render_params *params, const struct scene_metadata *metadata,
                        vec3 eye_local, double eye_world[3])
{
    vec3_store_scaled_sum(eye_local, params->camera.position, metadata->origin, -1);
    for (int i = 0; i < 3; i++)
        eye_world[i] = metadata->origin[i] + eye_local[i];
}

/* An empty box becomes a point at the eye. */
static void copy_bounds(vec3 copy[2], const vec3 bounds[2])
{
    memcpy(copy, bounds, 2 * sizeof *copy);
    if (!glm_aabb_isvalid(copy))
        memset(copy, 0, 2 * sizeof *copy);
}

/* The view depth of the farthest or nearest corner of `bounds`, clamped to 0. */
static double compute_corner_depth(const struct camera_basis *basis, vec3 bounds[2], bool is_farthest)
{
    const double *forward = basis->axes[AXIS_FORWARD];
    double depth = 0;
    for (int i = 0; i < 3; i++)
        depth += (bounds[(forward[i] > 0) == is_farthest][i] - basis->origin[i]) * forward[i];
    return fmax(depth, 0);
}

/* Sets the pixel rays and the x and y rows of the projection. `principal_point` is where the view axis
 * intersects the rendered rectangle, in its pixels. */
static void set_ray_uniforms(struct CameraUniforms *uniforms, const struct camera_basis *basis,
                             const double principal_point[2])
{
    vec3_store_scaled_sum(uniforms->ray_origin[0], basis->origin, DVEC3_ZERO, 0);
    vec3_store_scaled_sum(uniforms->ray_direction[0], basis->axes[AXIS_FORWARD], DVEC3_ZERO, 0);
    vec4_store_linear_form(uniforms->depth_plane, basis->axes[AXIS_FORWARD], 1, basis->origin, 0);

    /* Orthographic rays vary in origin from pixel to pixel, and perspective rays in direction. */
    vec4 *ray_terms = basis->is_orthographic ? uniforms->ray_origin : uniforms->ray_direction;
    for (int axis = AXIS_RIGHT; axis <= AXIS_DOWN; axis++) {
        /* Store the step per pixel, and move the constant term from the principal point to pixel 0. */
        vec3_store_scaled_sum(ray_terms[1 + axis], DVEC3_ZERO, basis->axes[axis], basis->pixel_size);
        glm_vec3_muladds(ray_terms[1 + axis], (float)-principal_point[axis], ray_terms[0]);

        /* The projection is the inverse: the offset in pixels, plus the principal point times w. */
        float *row = uniforms->raster_from_eye[axis];
        vec4_store_linear_form(row, basis->axes[axis], 1 / basis->pixel_size, basis->origin, 0);
        glm_vec4_muladds(basis->is_orthographic ? GLM_VEC4_BLACK : uniforms->depth_plane,
                         (float)principal_point[axis], row);
    }
}

static double compute_diagonal(vec3 bounds[2])
{
    return fmax(glm_aabb_size(bounds), 1e-6);
}

static double compute_far_depth(const struct camera_basis *basis, vec3 bounds[2])
{
    return compute_corner_depth(basis, bounds, true) + 0.01 * compute_diagonal(bounds);
}

/* Sets the depth range that shadow.fit "frustum" splits. */
static void set_frustum_range(struct CameraUniforms *uniforms, const struct camera_basis *basis,
                              const struct selection_bounds *selected)
{
    vec3 merged[2], bounds[2];
    glm_aabb_merge((vec3 *)selected->receivers, (vec3 *)selected->casters, merged);
    copy_bounds(bounds, merged);
    uniforms->frustum_far = (float)compute_far_depth(basis, bounds);
    uniforms->frustum_near = (float)(basis->is_orthographic ? compute_corner_depth(basis, bounds, false)
                                                            : fmin(0.5, 1e-3 * compute_diagonal(bounds)));
}

/* Sets the z and w rows of the projection. */
static void set_depth_uniforms(struct CameraUniforms *uniforms, const struct camera_basis *basis,
                               vec3 bounds[2])
{
    vec4 *rows = uniforms->raster_from_eye;
    double far = compute_far_depth(basis, bounds);
    if (basis->is_orthographic) {
        /* The greater depth passes the test, so a ground view flips the axis to keep the farthest surface. */
        bool keeps_farthest = uniforms->flags & CAMERA_FLAG_GROUND_VIEW;
        vec4_store_linear_form(rows[2], basis->axes[AXIS_FORWARD], (keeps_farthest ? 1 : -1) / far,
                               basis->origin, !keeps_farthest);
        rows[3][3] = 1;
    } else {
        /* Reversed-Z with an infinite far plane: depth = near / distance has constant relative precision. */
        rows[2][3] = (float)fmin(0.02, 1e-4 * compute_diagonal(bounds));
        glm_vec4_copy(uniforms->depth_plane, rows[3]);
    }
}

/* An upper bound, in meters, for the rounding error of a receiver's position in tile space and in eye space.
 */
static float compute_position_epsilon(float max_tile_size, vec3 receiver_bounds[2])
{
    vec3 farthest_corner;
    for (int i = 0; i < 3; i++)
        farthest_corner[i] = fmaxf(-receiver_bounds[0][i], receiver_bounds[1][i]);
    return (float)(FLOAT_RELATIVE_ERROR * (max_tile_size + glm_vec3_norm(farthest_corner)) + 1e-9);
}

/* The whole image, scaled down to at most MAX_FIT_PREPASS_SIZE. */
static struct pixel_rect get_fit_prepass_rect(const struct render_params *params)
{
    double scale = fmin(MAX_FIT_PREPASS_SIZE / MAX(params->width, params->height), 1);
    return (struct pixel_rect){.width = (int)ceil(scale * params->width),
                               .height = (int)ceil(scale * params->height)};
}

bool pass_needs_fit_prepass(const struct pass_params *pass)
{
    const struct shadow_settings *shadow = &pass->shadow_params->shadow;
    bool uses_shadow_maps = shadow->technique != TECHNIQUE_VOLUME && shadow->technique != TECHNIQUE_NONE;
    bool shows_maps_in_bands =
        pass->camera_params->output == OUTPUT_MAPS && pass->rect.height < pass->camera_params->height;
    return uses_shadow_maps && (shadow->frozen || shows_maps_in_bands);
}

/* How far outside a band its ambient occlusion can depend on the scene, in pixels. */
static int get_occlusion_margin(const struct pass_params *pass)
{
    int image_height = pass->camera_params->height;
    return pass->rect.height < image_height ? (int)ceil(AO_RADIUS * image_height) + 2 * AO_BLOCK_SIZE : 0;
}

struct occlusion_grid pass_get_occlusion_grid(const struct pass_params *pass)
{
    /* The first row is even, so that all bands agree on the 2 x 2 pattern of taps. */
    int margin = get_occlusion_margin(pass);
    int first_row = MAX(pass->rect.top - margin, 0) / (2 * AO_BLOCK_SIZE) * 2;
    int last_row =
        (MIN(pass->rect.top + pass->rect.height + margin, pass->camera_params->height) - 1) / AO_BLOCK_SIZE;
    int index = pass->sample_index;
    return (struct occlusion_grid){
        .rect = {first_row, (pass->rect.width - 1) / AO_BLOCK_SIZE + 1, last_row - first_row + 1},
        .offset = {(index + 1) % AO_BLOCK_SIZE, (3 * index + 2 + index / AO_BLOCK_SIZE) % AO_BLOCK_SIZE},
        .needs_prepass = margin > 0,
    };
}

float pass_get_lod_error(const struct pass_params *pass)
{
    const struct render_params *params = pass->camera_params;
    if (render_params_count_exact_triangles(params) > 0)
        return 0;

    /* Accumulated passes resolve subpixel features, so they lower the LOD error threshold. */
    bool is_accumulated = params->samples > 1 || output_is_accumulated(params->output);
    return (float)params->lod_error *
           (is_accumulated ? fminf(0.5F, powf((float)params->samples, -0.25F)) : 1);
}

/* The side planes around the pass's band, without its jitter. */
static void compute_frustum_planes(float planes[4][4], const struct camera_basis *basis,
                                   const struct pass_params *pass)
{
    const struct render_params *params = pass->camera_params;
    double margin = SELECTION_MARGIN_PIXELS + SELECTION_MARGIN_FRACTION * params->height;
    double half_sizes[2] = {pass->rect.width / 2.0, pass->rect.height / 2.0 + get_occlusion_margin(pass)};
    double centers[2] = {0, pass->rect.top + pass->rect.height / 2.0 - params->height / 2.0};
    for (int i = 0; i < 4; i++) {
        /* Inside, side * coordinate is at most `limit`, times the depth if the camera has perspective. */
        int axis = i / 2;
        double side = i % 2 ? 1 : -1, normal[3];
        double limit = (side * centers[axis] + half_sizes[axis] + margin) * basis->pixel_size;
        dvec3_add_scaled(DVEC3_ZERO, basis->axes[axis], -side, normal);
        dvec3_add_scaled(normal, basis->axes[AXIS_FORWARD], basis->is_orthographic ? 0 : limit, normal);
        dvec3_normalize(normal);
        vec4_store_linear_form(planes[i], normal, 1, basis->origin, basis->is_orthographic ? limit : 0);
    }
}

/* The world height of the ground plane, or of the lowest point of the ground relief. */
static double get_ground_height(const struct render_params *params, const struct scene_metadata *metadata)
{
    return params->has_ground_relief ? metadata->ground_relief->grid->origin[1] : params->ground_height;
}

/* The lowest point of the visible layers and the ground plane, in local space. */
static double compute_min_height(const struct render_params *params, const struct scene_metadata *metadata)
{
    double min_height =
        params->has_ground ? get_ground_height(params, metadata) - metadata->origin[1] : FLT_MAX;
    for (uint32_t i = 0; i < metadata->layer_count; i++) {
        const float *row = params->layers[i].moved_from_local[1];
        const struct bounds *bounds = &metadata->layers[i].bounds;
        double height = row[3];
        for (int axis = 0; axis < 3; axis++)
            height += row[axis] *
                      ((row[axis] > 0 ? bounds->min[axis] : bounds->max[axis]) - metadata->origin[axis]);
        if (params->layers[i].visible)
            min_height = fmin(min_height, height);
    }
    return min_height;
}

struct selection_view pass_camera_get_selection_view(const struct pass_params *pass,
                                                     const struct scene_metadata *metadata)
{
    const struct render_params *params = pass->camera_params;
    vec3 eye_local;
    double eye_world[3], sun_direction[3];
    compute_eye(params, metadata, eye_local, eye_world);
    pass_get_sun_direction(pass, sun_direction);
    struct camera_basis basis = compute_basis(&params->camera, eye_world, params->height);
    /* A pixel in a corner covers less solid angle, by the cube of the cosine of its angle to the axis. */
    double corner_tangent =
        basis.is_orthographic ? 0 : basis.pixel_size * hypot(params->width, params->height) / 2;
    struct selection_view view = {
        .eye_local = {eye_local[0], eye_local[1], eye_local[2]},
        .lod_error = pass_get_lod_error(pass),
        .min_footprint = (float)pow(1 + corner_tangent * corner_tangent, -0.75),
        .has_shadows = pass->shadow_params->shadow.technique != TECHNIQUE_NONE &&
                       !output_is_surface(params->output) && sun_direction[1] > 0,
        .sun_tangent = (float)(SELECTION_SUN_MARGIN * pass_get_sun_tangent(pass)),
        .min_receiver_height = (float)(compute_min_height(params, metadata) - eye_local[1]),
    };
    *(basis.is_orthographic ? &view.pixel_base : &view.pixel_slope) = (float)basis.pixel_size;
    vec3_store_scaled_sum(view.sun_direction, sun_direction, DVEC3_ZERO, 0);
    /* Whole shadow maps, and those of a frozen camera, have casters that no ray of this camera depends on. */
    if (!pass->shadow_params->shadow.frozen && params->output != OUTPUT_MAPS)
        compute_frustum_planes(view.planes, &basis, pass);
    return view;
}

struct pass_camera pass_camera_compute(const struct pass_params *pass, const struct scene_metadata *metadata,
                                       const struct selection_bounds *bounds, enum camera_purpose purpose,
                                       struct CameraUniforms *uniforms)
{
    const struct render_params *params = pass->camera_params;
    const struct shadow_settings *shadow = &pass->shadow_params->shadow;
    const struct camera *fit_camera =
        shadow->frozen && pass_needs_fit_prepass(pass) ? &shadow->frozen_camera : &params->camera;

    /* Select the camera and the pixels to render. */
    struct pass_camera result = {0};
    struct pixel_rect rect = pass->rect;
    const struct camera *camera = &params->camera;
    int image_height = params->height, pixel_scale = 1;
    double principal_point[2] = {params->width / 2.0 - pass->jitter[0],
                                 params->height / 2.0 - pass->rect.top - pass->jitter[1]};
    if (purpose == CAMERA_FOR_CASCADE_FIT) {
        camera = fit_camera;
        rect = get_fit_prepass_rect(params);
        image_height = rect.height;
        principal_point[0] = rect.width / 2.0;
        principal_point[1] = rect.height / 2.0;
    } else if (purpose == CAMERA_FOR_OCCLUSION) {
        struct occlusion_grid grid = pass_get_occlusion_grid(pass);
        rect = grid.rect;
        pixel_scale = AO_BLOCK_SIZE;
        principal_point[1] += pass->rect.top - AO_BLOCK_SIZE * rect.top;
        for (int axis = 0; axis < 2; axis++)
            principal_point[axis] = (principal_point[axis] - grid.offset[axis] - 0.5) / AO_BLOCK_SIZE + 0.5;
    }
    *uniforms = (struct CameraUniforms){
        .width = rect.width, .height = rect.height, .first_row = rect.top, .image_height = params->height};

    double eye_world[3];
    compute_eye(params, metadata, uniforms->eye_local, eye_world);
    uniforms->ground_height = (float)(get_ground_height(params, metadata) - eye_world[1]);

    /* Build the projection around the tiles in the frustum. */
    struct camera_basis basis = compute_basis(camera, eye_world, image_height);
    basis.pixel_size *= pixel_scale;
    bool sees_ground = basis.is_orthographic && camera->surface == SURFACE_GROUND;
    uniforms->flags =
        (basis.is_orthographic ? CAMERA_FLAG_ORTHOGRAPHIC : 0) |
        (params->has_ground ? CAMERA_FLAG_GROUND_PLANE : 0) |
        (sees_ground && pass->ground_layer == GROUND_LAYER_LOWEST ? CAMERA_FLAG_GROUND_VIEW : 0);
    uniforms->ground_step = sees_ground ? ground_steps[pass->ground_layer] : 0;
    vec3 receiver_bounds[2];
    copy_bounds(receiver_bounds, bounds->receivers);
    set_ray_uniforms(uniforms, &basis, principal_point);
    set_depth_uniforms(uniforms, &basis, receiver_bounds);
    set_frustum_range(uniforms, &basis, bounds);

    /* The pixel size is always the final image's, so that the prepass selects the same level of detail. */
    struct camera_basis image_basis = compute_basis(&params->camera, eye_world, params->height);
    *(image_basis.is_orthographic ? &uniforms->pixel_base : &uniforms->pixel_slope) =
        (float)image_basis.pixel_size;

    /* The inputs of the cascade fit. */
    struct camera_basis fit_basis = compute_basis(fit_camera, eye_world, 1);
    vec4_store_linear_form(result.fit_depth_plane, fit_basis.axes[AXIS_FORWARD], 1, fit_basis.origin, 0);
    result.is_fit_orthographic = fit_basis.is_orthographic;
    copy_bounds(result.caster_bounds, bounds->casters);
    uniforms->position_epsilon = compute_position_epsilon(bounds->max_tile_size, receiver_bounds);
    uniforms->near_epsilon = (float)(2 * FLOAT_RELATIVE_ERROR * bounds->near_tile_size + 1e-9);
    return result;
}
