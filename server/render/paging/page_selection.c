#include "server/render/paging/page_selection.h"

#include <cglm/cglm.h>

#include "server/scene/scene_objects.h"

/* Widens the CPU's tests beyond the rounding error of the GPU's, which they must enclose. */
#define THRESHOLD_MARGIN 0.005F
#define RELATIVE_POSITION_MARGIN 1e-6F
/* A smaller tile is drawn, but extends the bounds only if no larger one is in the frustum, so that an outlier
 * costs no precision. */
#define MIN_BOUNDS_PIXELS 0.1F
/* Tiles with different origins round their common border differently. Each is widened about its origin by
 * this factor, which covers four roundings of 2^-24, so that neighbors overlap: by 0.3 mm for tiles of 1.28
 * km. A larger one would widen the gap where a ragged border faces its own tile's origin. */
#define SEAM_OVERLAP_SCALE (1 + 0x1p-22F)
/* Where the LOD threshold varies less over a mesh, a test of each page's own bounds rejects too few to repay
 * it. */
#define UNIFORM_THRESHOLD_RATIO 1.2F
#define MAX_PREFETCHED_RUNS 32
#define CACHE_LINE_BYTES 64

typedef float float4 __attribute__((vector_size(16)));
typedef int32_t int4 __attribute__((vector_size(16)));

/* The view as seen from tile space or mesh space. Each member is the columns of an affine map. */
struct local_view {
    float4 plane_distances[4]; /* to the four frustum planes */
    float4 eye_position[4];
};

enum box_visibility { BOX_CULLED, BOX_CASTS_SHADOW, BOX_INTERSECTS_FRUSTUM, BOX_INSIDE_FRUSTUM };

/* In mesh units. */
struct threshold_range {
    float min, max;
};

struct selection_context {
    struct page_selection *selection;
    struct gpu_scene *scene;
    const struct selection_view *view;
    const struct render_params *params;
    struct object_mask *other_mask;
    struct local_view eye_view;
    float lod_base, lod_slope;
    float4 inverse_sweep_rates; /* a shadow enters each plane's inside at this many meters for each meter */
    float inverse_sweep_descent;
    struct selection_bounds tiny_bounds;
    guint page_count;

    /* These describe the current tile. */
    const struct gpu_model *model;
    struct local_view tile_view;
    float tile_scale, tile_size, position_margin;
    bool is_tile_inside; /* the frustum */
};

void page_selection_init(struct page_selection *selection)
{
    *selection = (struct page_selection){.tiles = g_array_new(FALSE, FALSE, sizeof(struct selected_tile)),
                                         .pages = g_array_new(FALSE, FALSE, sizeof(struct selected_page))};
}

void page_selection_destroy(struct page_selection *selection)
{
    g_clear_pointer(&selection->tiles, g_array_unref);
    g_clear_pointer(&selection->pages, g_array_unref);
}

static inline float4 compute_abs(float4 v)
{
    return (float4)((int4)v & INT32_MAX);
}

static inline float4 transform_point(const float4 columns[4], const float point[3])
{
    return columns[0] * point[0] + columns[1] * point[1] + columns[2] * point[2] + columns[3];
}

static inline float4 transform_extent(const float4 columns[4], const float extent[3])
{
    return compute_abs(columns[0]) * extent[0] + compute_abs(columns[1]) * extent[1] +
           compute_abs(columns[2]) * extent[2];
}

static inline float compute_length(float4 v)
{
    return sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

static inline bool has_negative_component(float4 v)
{
    int4 is_negative = v < 0;
    return is_negative[0] | is_negative[1] | is_negative[2] | is_negative[3];
}

static inline void multiply_columns(float4 result[4], const float4 columns[4], const vec4 rows[3])
{
    for (int j = 0; j < 4; j++)
        result[j] = columns[0] * rows[0][j] + columns[1] * rows[1][j] + columns[2] * rows[2][j];
    result[3] += columns[3];
}

static inline struct local_view transform_view(const struct local_view *outer, const vec4 outer_from_inner[3])
{
    struct local_view inner;
    multiply_columns(inner.plane_distances, outer->plane_distances, outer_from_inner);
    multiply_columns(inner.eye_position, outer->eye_position, outer_from_inner);
    return inner;
}

static inline enum box_visibility classify_box(const struct selection_context *context,
                                               const struct local_view *view, const float center[3],
                                               const float extent[3])
{
    float4 center_distances = transform_point(view->plane_distances, center);
    float4 radii = transform_extent(view->plane_distances, extent) + context->position_margin;
    float4 max_distances = center_distances + radii;
    if (!has_negative_component(max_distances))
        return has_negative_component(center_distances - radii) ? BOX_INTERSECTS_FRUSTUM : BOX_INSIDE_FRUSTUM;
    if (!context->view->has_shadows)
        return BOX_CULLED;

    /* Sweep the box away from the sun until it is below every receiver, and clip that interval by each plane.
     */
    float top =
        transform_point(view->eye_position, center)[1] + transform_extent(view->eye_position, extent)[1];
    float start = 0, end = (top + context->position_margin - context->view->min_receiver_height) *
                           context->inverse_sweep_descent;
    float4 crossings = -max_distances * context->inverse_sweep_rates;
    for (int i = 0; i < 4; i++) {
        if (context->inverse_sweep_rates[i] > 0)
            start = MAX(start, crossings[i]);
        else
            end = MIN(end, crossings[i]);
    }
    return start <= end ? BOX_CASTS_SHADOW : BOX_CULLED;
}

/* The LOD thresholds over a sphere, as in get_lod_threshold of shaders/geometry/cull.comp. `radius_scale`
 * converts its radius to meters, and `inverse_scales` convert meters to mesh units. */
static inline struct threshold_range compute_thresholds(const struct selection_context *context,
                                                        const struct local_view *view, const float sphere[4],
                                                        float radius_scale,
                                                        struct threshold_range inverse_scales,
                                                        float lod_limit)
{
    float distance = compute_length(transform_point(view->eye_position, sphere));
    float radius = sphere[3] * radius_scale + context->position_margin;
    float min = (context->lod_base + context->lod_slope * MAX(distance - radius, 0)) * inverse_scales.min;
    float max = (context->lod_base + context->lod_slope * (distance + radius)) * inverse_scales.max;
    return (struct threshold_range){MIN(min, lod_limit) * (1 - THRESHOLD_MARGIN),
                                    MIN(max, lod_limit) * (1 + THRESHOLD_MARGIN)};
}

static inline bool contains_thresholds(const struct page_info *page, struct threshold_range thresholds)
{
    return page->min_error <= thresholds.min && page->max_parent_error > thresholds.max;
}

static inline bool overlaps_thresholds(const struct page_info *page, struct threshold_range thresholds)
{
    return page->min_error <= thresholds.max && page->max_parent_error > thresholds.min;
}

/* From the eye to the nearest point of a box, in meters. */
static float compute_box_distance(const struct selection_context *context, const struct local_view *view,
                                  const float center[3], const float extent[3])
{
    float4 gaps = compute_abs(transform_point(view->eye_position, center)) -
                  transform_extent(view->eye_position, extent) - context->position_margin;
    return compute_length((float4)((int4)gaps & (gaps > 0)));
}

/* A pixel's size in meters at the nearest point of a box. */
static float compute_min_pixel_size(const struct selection_context *context, const struct local_view *view,
                                    const float center[3], const float extent[3])
{
    return context->view->pixel_base +
           context->view->pixel_slope * compute_box_distance(context, view, center, extent);
}

/* Returns space for `count` more pages. Until the selection ends, the array's length is its capacity. */
static inline struct selected_page *reserve_pages(const struct selection_context *context, uint32_t count)
{
    GArray *pages = context->selection->pages;
    if (context->page_count + count > pages->len)
        g_array_set_size(pages, 2 * (context->page_count + count));
    return &g_array_index(pages, struct selected_page, context->page_count);
}

/* The state of the instance run whose pages are being selected. */
struct run_view {
    const struct instance_run *run;
    enum box_visibility visibility;
    struct threshold_range thresholds, inverse_scales;
    float max_scale, lod_limit;
    bool has_mesh_view;
    struct local_view mesh_view; /* only for a run of one instance; computed on first use */
};

static inline const struct local_view *get_mesh_view(const struct selection_context *context,
                                                     struct run_view *view)
{
    if (!view->has_mesh_view)
        view->mesh_view =
            transform_view(&context->tile_view,
                           context->model->source->instances[view->run->first_instance].local_from_mesh);
    view->has_mesh_view = true;
    return &view->mesh_view;
}

/* Tests a page of a single instance in its mesh space, wherever the test of the whole run leaves doubt. */
static inline bool is_page_needed(const struct selection_context *context, struct run_view *view,
                                  const struct page_info *info)
{
    if (!contains_thresholds(info, view->thresholds) &&
        !overlaps_thresholds(info,
                             compute_thresholds(context, get_mesh_view(context, view), info->sphere,
                                                view->max_scale, view->inverse_scales, view->lod_limit)))
        return false;
    return view->visibility == BOX_INSIDE_FRUSTUM ||
           classify_box(context, get_mesh_view(context, view), info->center, info->extent) != BOX_CULLED;
}

static void select_run_pages(struct selection_context *context, const struct instance_run *run,
                             float lod_limit)
{
    const struct gpu_model *model = context->model;
    struct page_selection *selection = context->selection;
    struct run_view view;
    view.run = run;
    view.lod_limit = lod_limit;
    view.has_mesh_view = false;
    view.max_scale = run->max_scale * context->tile_scale;
    if (!(view.max_scale > 0) || run->page_count == 0)
        return;
    view.visibility = context->is_tile_inside
                          ? BOX_INSIDE_FRUSTUM
                          : classify_box(context, &context->tile_view, run->center, run->extent);
    if (view.visibility == BOX_CULLED)
        return;
    view.inverse_scales = (struct threshold_range){1 / MAX(view.max_scale, FLT_MIN),
                                                   1 / MAX(run->min_scale * context->tile_scale, FLT_MIN)};
    view.thresholds = compute_thresholds(context, &context->tile_view, run->sphere, context->tile_scale,
                                         view.inverse_scales, lod_limit);

    bool is_uniform = view.visibility == BOX_INSIDE_FRUSTUM &&
                      view.thresholds.max < UNIFORM_THRESHOLD_RATIO * view.thresholds.min;
    bool tests_pages = run->instance_count == 1 && run->page_count > 1 && !is_uniform;
    struct selected_page *output = reserve_pages(context, run->page_count);
    for (uint32_t page = run->first_page, end = page + run->page_count;
         page < end && model->pages[page].remaining_parent_error > view.thresholds.min; page++) {
        const struct page_info *info = &model->source->pages[page];
        if (!overlaps_thresholds(info, view.thresholds) ||
            (tests_pages && !is_page_needed(context, &view, info)))
            continue;
        *output = (struct selected_page){.tile_index = selection->tiles->len,
                                         .page = page,
                                         .first_instance = run->first_instance,
                                         .instance_count = run->instance_count,
                                         .mesh = run->mesh,
                                         .group_count = info->group_count,
                                         .lod_limit = lod_limit};
        if (model->source->texel_count)
            output->min_pixel_size =
                context->view->min_footprint / view.max_scale *
                (tests_pages
                     ? compute_min_pixel_size(context, get_mesh_view(context, &view), info->center,
                                              info->extent)
                     : compute_min_pixel_size(context, &context->tile_view, run->center, run->extent));
        output++;
        context->page_count++;
        selection->group_instance_count += (size_t)info->group_count * run->instance_count;
        selection->cluster_instance_count += (size_t)info->cluster_count * run->instance_count;
    }
}

/* The translation is rounded once, after the eye's position has been subtracted in double precision. */
static struct TileDraw create_tile_draw(const struct selection_context *context,
                                        const struct scene_tile *tile)
{
    const float(*moved_from_local)[4] = context->params->layers[tile->layer].moved_from_local;
    const double *scene_origin = context->scene->scene->metadata->origin;
    float horizontal_scale = tile->has_seams ? SEAM_OVERLAP_SCALE : 1;
    struct TileDraw draw = {.scale = horizontal_scale * compute_scale_bound(moved_from_local),
                            .first_object = tile->first_object};
    for (int i = 0; i < 3; i++) {
        double translation = moved_from_local[i][3] - context->view->eye_local[i];
        for (int j = 0; j < 3; j++) {
            draw.eye_from_tile[i][j] = moved_from_local[i][j] * (j == 1 ? 1 : horizontal_scale);
            translation += moved_from_local[i][j] * (tile->origin[j] - scene_origin[j]);
        }
        draw.eye_from_tile[i][3] = (float)translation;
    }
    return draw;
}

static void extend_bounds(vec3 bounds[2], float4 center, float4 extent)
{
    for (int i = 0; i < 3; i++) {
        bounds[0][i] = MIN(bounds[0][i], center[i] - extent[i]);
        bounds[1][i] = MAX(bounds[1][i], center[i] + extent[i]);
    }
}

/* Each mesh of a distant tile contributes only its first pages, so selection is limited by cache misses. */
static void prefetch_first_pages(const struct gpu_tile *tile)
{
    for (uint32_t i = 0; i < MIN(tile->run_count, MAX_PREFETCHED_RUNS); i++) {
        const char *page = (const char *)&tile->model->pages[tile->runs[i].first_page];
        const char *info = (const char *)&tile->model->source->pages[tile->runs[i].first_page];
        for (int line = 0; line < 2; line++) {
            __builtin_prefetch(page + line * CACHE_LINE_BYTES);
            __builtin_prefetch(info + line * CACHE_LINE_BYTES);
        }
    }
}

static void select_tile_runs(struct selection_context *context, const struct scene_tile *source,
                             const struct gpu_tile *tile)
{
    const float *limits = object_mask_get_lod_limits(context->selection->mask, source, tile);
    const float *other_limits = object_mask_get_lod_limits(context->other_mask, source, tile);
    context->model = tile->model;
    prefetch_first_pages(tile);
    for (uint32_t i = 0; i < tile->run_count; i++) {
        /* Round down to the bits that a PageDraw holds. */
        union {
            float value;
            uint32_t bits;
        } limit = {MIN(limits ? limits[i] : FLT_MAX, other_limits ? other_limits[i] : FLT_MAX)};
        limit.bits &= ~PAGE_DRAW_TILE_MASK;
        select_run_pages(context, &tile->runs[i], limit.value);
    }
}

/* Makes `source` the current tile, and returns the center and extent of `bounds` in its space. */
static struct TileDraw enter_tile(struct selection_context *context, const struct scene_tile *source,
                                  const struct bounds *bounds, float center[3], float extent[3])
{
    for (int i = 0; i < 3; i++) {
        center[i] = (float)((bounds->min[i] + bounds->max[i]) / 2 - source->origin[i]);
        extent[i] = (float)((bounds->max[i] - bounds->min[i]) / 2);
    }
    struct TileDraw draw = create_tile_draw(context, source);
    context->tile_view = transform_view(&context->eye_view, draw.eye_from_tile);
    context->tile_scale = draw.scale;
    context->tile_size = draw.scale * (glm_vec3_norm(center) + glm_vec3_norm(extent));
    context->position_margin =
        RELATIVE_POSITION_MARGIN * (compute_length(context->tile_view.eye_position[3]) + context->tile_size);
    return draw;
}

static void select_tile(struct selection_context *context, const struct scene_tile *source)
{
    struct page_selection *selection = context->selection;
    if (!context->params->layers[source->layer].visible)
        return;
    float center[3], extent[3];
    struct selected_tile selected = {.draw = enter_tile(context, source, &source->bounds, center, extent)};
    const struct local_view *view = &context->tile_view;
    enum box_visibility visibility = classify_box(context, view, center, extent);
    if (visibility == BOX_CULLED)
        return;

    guint first_page = context->page_count;
    context->is_tile_inside = visibility == BOX_INSIDE_FRUSTUM;
    selected.tile = gpu_scene_get_tile(context->scene, source);
    select_tile_runs(context, source, selected.tile);
    bool has_pages = context->page_count > first_page;
    if (has_pages)
        g_array_append_val(selection->tiles, selected);

    float4 eye_center = transform_point(view->eye_position, center),
           eye_extent = transform_extent(view->eye_position, extent);
    bool is_tiny = 2 * compute_length(eye_extent) <
                   MIN_BOUNDS_PIXELS * compute_min_pixel_size(context, view, center, extent);
    struct selection_bounds *bounds = is_tiny ? &context->tiny_bounds : &selection->bounds;
    if (has_pages)
        extend_bounds(bounds->casters, eye_center, eye_extent);
    if (visibility >= BOX_INTERSECTS_FRUSTUM) {
        extend_bounds(bounds->receivers, eye_center, eye_extent);
        bounds->max_tile_size = MAX(bounds->max_tile_size, context->tile_size);
        float distance = compute_box_distance(context, view, center, extent);
        bounds->near_tile_size = MAX(bounds->near_tile_size, context->tile_size - TILE_SIZE_SLOPE * distance);
    }
}

static bool hides_merged_object(const struct object_mask *mask, const struct merged_tile *merged)
{
    return mask &&
           object_set_intersects_range(&mask->filter.hidden, merged->tile.first_object, merged->object_count);
}

/* Returns whether the tiles that `merged` replaces are dealt with: culled together, or selected as `merged`.
 */
static bool try_merged_tile(struct selection_context *context, const struct merged_tile *merged)
{
    float center[3], extent[3];
    enter_tile(context, &merged->tile, &merged->bounds, center, extent);
    if (classify_box(context, &context->tile_view, center, extent) == BOX_CULLED)
        return true;
    float min_threshold =
        context->view->lod_error * compute_min_pixel_size(context, &context->tile_view, center, extent);
    if (min_threshold < merged->lod_error * context->tile_scale ||
        hides_merged_object(context->selection->mask, merged) ||
        hides_merged_object(context->other_mask, merged))
        return false;
    select_tile(context, &merged->tile);
    return true;
}

/* Descends the merged tiles, so that the cost follows the view and not the scene's tile count. */
static void select_tiles(struct selection_context *context, const struct scene *scene)
{
    uint32_t next_merged = 0;
    for (uint32_t i = 0; i < scene->tile_count;) {
        if (next_merged == scene->merged_tile_count || scene->merged_tiles[next_merged].first_tile != i) {
            select_tile(context, &scene->tiles[i++]);
        } else if (try_merged_tile(context, &scene->merged_tiles[next_merged])) {
            i += scene->merged_tiles[next_merged].tile_count;
            next_merged += scene->merged_tiles[next_merged].subtree_size;
        } else {
            next_merged++;
        }
    }
}

static void set_eye_view(struct selection_context *context)
{
    const struct selection_view *view = context->view;
    for (int i = 0; i < 4; i++) {
        context->eye_view.eye_position[i][i] = i < 3;
        for (int j = 0; j < 4; j++)
            context->eye_view.plane_distances[j][i] = view->planes[i][j];
        /* The penumbra widens with the distance from its caster. */
        float rate = view->sun_tangent - glm_vec3_dot((float *)view->planes[i], (float *)view->sun_direction);
        context->inverse_sweep_rates[i] = 1 / (rate > 0 ? MAX(rate, 1e-9F) : MIN(rate, -1e-9F));
    }
    context->inverse_sweep_descent = 1 / MAX(view->sun_direction[1] - view->sun_tangent, 1e-9F);
}

void page_selection_compute(struct page_selection *selection, struct gpu_scene *scene,
                            const struct selection_view *view, const struct render_params *params,
                            const struct render_params *other_params)
{
    *selection = (struct page_selection){.tiles = g_array_set_size(selection->tiles, 0),
                                         .pages = g_array_set_size(selection->pages, 0),
                                         .mask = gpu_scene_get_object_mask(scene, &params->objects)};
    glm_aabb_invalidate(selection->bounds.receivers);
    glm_aabb_invalidate(selection->bounds.casters);
    struct selection_context context = {
        .selection = selection,
        .scene = scene,
        .view = view,
        .params = params,
        .tiny_bounds = selection->bounds,
        .other_mask =
            other_params == params ? NULL : gpu_scene_get_object_mask(scene, &other_params->objects),
        .lod_base = view->lod_error * view->pixel_base,
        .lod_slope = view->lod_error * view->pixel_slope,
    };
    set_eye_view(&context);
    select_tiles(&context, scene->scene);
    g_array_set_size(selection->pages, context.page_count);

    if (!glm_aabb_isvalid(selection->bounds.receivers)) {
        glm_aabb_merge(selection->bounds.casters, context.tiny_bounds.casters, context.tiny_bounds.casters);
        selection->bounds = context.tiny_bounds;
    }
}
