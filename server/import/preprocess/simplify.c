#include "server/import/preprocess/simplify.h"

#include "server/import/preprocess/box_merging.h"
#include "server/import/preprocess/component_merging.h"
#include "server/import/preprocess/edge_collapse.h"

/* A candidate that preserves the silhouette area is preferred up to this error ratio. */
#define SILHOUETTE_COST_DIVISOR 1.3F
#define MAX_ATTEMPTS 3
#define OUTLIER_RATIO 8.0F /* of measured to estimated error, above which the collapse is retried */

struct simplify_context {
    const struct distance_target *source;
    const struct mesh_component *components;
    struct simplify_options options;
    struct simplify_result best;
    float best_cost;
};

static float estimate_edge_length(const struct indexed_mesh *mesh)
{
    return sqrtf(2 * indexed_mesh_compute_area(mesh) / (float)MAX(1, mesh->triangle_count));
}

/* Returns the vertex color contrast across edges, 0 to 1. It is a power mean with exponent 4, so a few
 * high-contrast edges dominate. */
static float compute_color_contrast(const struct indexed_mesh *mesh)
{
    double sum = 0;
    for (const struct mesh_triangle *triangle = mesh->triangles;
         triangle < mesh->triangles + mesh->triangle_count; triangle++)
        for (int k = 0; k < 3 && triangle->material_key & MATERIAL_KEY_HAS_ATTRIBUTES; k++) {
            uint32_t a = mesh->vertices[triangle->indices[k]].attribute.color;
            uint32_t b = mesh->vertices[triangle->indices[(k + 1) % 3]].attribute.color;
            int max_difference = 0;
            for (int shift = 0; shift < 32 && a != b; shift += 8)
                max_difference = MAX(max_difference, abs((int)(a >> shift & 255) - (int)(b >> shift & 255)));
            sum += (double)(max_difference * max_difference) * (max_difference * max_difference);
        }
    return glm_min(1, (float)sqrt(sqrt(sum / (3.0 * mesh->triangle_count))) / FULL_COLOR_CONTRAST);
}

/* Returns the two-sided Hausdorff distance between `mesh` and the source, at least `min_error`. Sampling
 * stops at `max_error`. */
static float measure_error(const struct simplify_context *context, const struct indexed_mesh *mesh,
                           float min_error, float max_error)
{
    const struct indexed_mesh *source = &context->source->mesh;

    /* From the source to the candidate. */
    struct distance_target target;
    distance_target_init(&target, mesh);
    struct distance_query query = {
        .samples_per_edge = 1, .distance = min_error, .early_exit_distance = max_error};
    mesh_distance_measure(&target, source, &query);
    distance_target_destroy(&target);

    /* From the candidate to the source, with more samples if its triangles are much larger. */
    query.samples_per_edge = source->triangle_count > 8 * mesh->triangle_count ? 4 : 2;
    mesh_distance_measure(context->source, mesh, &query);
    return query.distance;
}

/* Takes ownership of `mesh`, and keeps it and returns true if it has the lowest cost so far. The cost is
 * error times triangle count, which is constant across the LODs of a smooth surface. `color_error_ratio` is
 * the color displacement as a fraction of edge length. */
static bool evaluate_candidate(struct simplify_context *context, struct indexed_mesh mesh, float min_error,
                               float color_error_ratio, float cost_divisor)
{
    if (mesh.triangle_count > 0 && mesh.triangle_count <= context->options.max_triangle_count) {
        /* A triangle count below 3/4 of the target does not reduce the cost further. */
        float weight =
            (float)MAX(mesh.triangle_count, context->options.target_triangle_count * 3 / 4) / cost_divisor;
        /* Above max_error, the candidate exceeds the limit or costs more than the best one. */
        float max_error = glm_min(context->options.error_limit, context->best_cost / weight);
        min_error = glm_max(glm_max(min_error, context->options.min_error),
                            color_error_ratio > 0 ? color_error_ratio * estimate_edge_length(&mesh) : 0);
        float error = measure_error(context, &mesh, min_error, max_error);
        if (error < max_error) {
            indexed_mesh_destroy(&context->best.mesh);
            context->best = (struct simplify_result){.mesh = mesh, .error = error};
            context->best_cost = error * weight;
            return true;
        }
    }
    indexed_mesh_destroy(&mesh);
    return false;
}

/* Returns whether edge collapse reached max_triangle_count, regardless of error. A collapse sometimes flips a
 * triangle, which estimated_error misses and later levels would inherit, so an outlier is retried with a
 * higher target. */
static bool try_edge_collapse(struct simplify_context *context, enum seam_mode seam_mode,
                              float color_error_ratio)
{
    const struct indexed_mesh *source = &context->source->mesh;
    const struct simplify_options *options = &context->options;
    if (edge_collapse_count_fixed_triangles(source, context->components) > options->max_triangle_count)
        return false;
    uint32_t target = options->target_triangle_count;
    uint32_t target_slack = MAX(options->max_triangle_count, target) - target;
    for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct edge_collapse_params params = {
            .seam_mode = seam_mode,
            .target_triangle_count = target + target_slack * attempt / MAX_ATTEMPTS,
            .allow_lossless_overshoot = attempt == 0 && color_error_ratio == 0,
            .remove_slivers = attempt != 1,
            .error_limit = options->error_limit,
        };
        struct indexed_mesh mesh = edge_collapse_simplify(source, context->components, &params);
        if (mesh.triangle_count > options->max_triangle_count) {
            indexed_mesh_destroy(&mesh);
            return attempt > 0;
        }

        /* Evaluate the result with and without volume restoration, and stop unless its error is an outlier.
         */
        float color_error = color_error_ratio * estimate_edge_length(&mesh);
        float error_floor = glm_max(OUTLIER_RATIO * options->min_error, color_error);
        float max_expected_error = OUTLIER_RATIO * glm_max(params.estimated_error, error_floor);
        evaluate_candidate(context, edge_collapse_restore_volume(&mesh, source), 0, color_error_ratio,
                           SILHOUETTE_COST_DIVISOR);
        evaluate_candidate(context, mesh, 0, color_error_ratio, 1);
        if (context->best.mesh.triangles && context->best.error <= max_expected_error)
            break;
    }
    return true;
}

/* These two return whether their result is the best so far. If so, `merged_objects` is that of the result. */
static bool try_box_merging(struct simplify_context *context, float color_error_ratio, GArray *merged_objects)
{
    float min_error = 0;
    struct indexed_mesh merged =
        box_merging_simplify(&context->source->mesh, context->components,
                             context->options.box_target_triangle_count, &min_error, merged_objects);
    return evaluate_candidate(context, merged, min_error, color_error_ratio, SILHOUETTE_COST_DIVISOR);
}

static bool try_component_merging(struct simplify_context *context, float color_error_ratio,
                                  GArray *merged_objects)
{
    float min_error = 0;
    bool is_fallback = !context->best.mesh.triangles;
    struct indexed_mesh merged =
        components_merge(&context->source->mesh, context->components, context->options.target_triangle_count,
                         is_fallback, &min_error, g_array_set_size(merged_objects, 0));
    return evaluate_candidate(context, merged, min_error, color_error_ratio, SILHOUETTE_COST_DIVISOR);
}

struct simplify_result simplify_mesh(const struct distance_target *source,
                                     const struct mesh_component *components, struct simplify_options options)
{
    struct simplify_context context = {
        .source = source, .components = components, .options = options, .best_cost = INFINITY};
    /* Collapse edges, ignoring attribute seams only if they prevent reaching the target. */
    float color_error_ratio = compute_color_contrast(&source->mesh) * COLOR_ERROR_PER_LENGTH;
    bool ignores_seams = !try_edge_collapse(&context, SEAMS_PRESERVED, color_error_ratio);
    if (ignores_seams)
        try_edge_collapse(&context, SEAMS_IGNORED, 0.5F);

    /* Merging competes with the best collapsed mesh: into boxes, or else into octahedra and cards. */
    g_autoptr(GArray) merged_objects = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!try_box_merging(&context, color_error_ratio, merged_objects) &&
        !try_component_merging(&context, color_error_ratio, merged_objects)) {
        /* A collapse across seams merges the objects that share a component. */
        g_array_set_size(merged_objects, 0);
        for (struct indexed_mesh submesh = {0};
             ignores_seams && indexed_mesh_get_next_submesh(&source->mesh, SPLIT_BY_COMPONENT, &submesh);)
            components_list_merged_objects(merged_objects, &submesh);
    }
    if (context.best.mesh.triangles && merged_objects->len > 0)
        context.best.merged_objects = g_steal_pointer(&merged_objects);
    return context.best;
}
