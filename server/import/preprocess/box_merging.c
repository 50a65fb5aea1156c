#include "server/import/preprocess/box_merging.h"

#include "server/import/preprocess/union_find.h"
#include "server/import/preprocess/upright_box.h"

/* The error is at least this fraction of its estimate, which lets most samples of its measurement end early.
 */
#define MIN_ESTIMATE_FRACTION 0.85F

/* A solid, or if it is the root of a set, that set. */
struct box_set {
    struct indexed_mesh submesh; /* of this solid alone */
    struct upright_box box;
    uint32_t component;      /* the member with the greatest cull error */
    uint32_t triangle_count; /* of `submesh`, or if `is_replaced` an enum upright_shape */
    bool is_replaced, has_several_objects;
};

/* The next step for one set: the one with the least error. */
struct box_step {
    struct aabb bounds; /* this and the key repeat the set's, so that the search for a partner is compact */
    uint32_t material_key;
    uint32_t set;
    uint32_t partner; /* the set to merge with, or NO_INDEX to take the next simpler shape */
    float error;      /* infinite if no step is possible */
};

struct box_merging_context {
    const struct mesh_component *components;
    struct box_set *sets;
    uint32_t *parents;
    struct box_step *steps; /* one for each root */
    uint32_t step_count;
    uint32_t triangle_count; /* of all roots */
};

static enum upright_shape get_simpler_shape(const struct box_set *set)
{
    return set->triangle_count > UPRIGHT_BOX ? UPRIGHT_BOX : UPRIGHT_TRIANGULAR_PRISM;
}

/* The horizontal gap between two boxes is a lower bound on the error of their merge. */
static bool is_gap_below_error(const struct box_step *step, const struct aabb *other)
{
    return other->min.x - step->bounds.max.x < step->error &&
           step->bounds.min.x - other->max.x < step->error &&
           other->min.z - step->bounds.max.z < step->error && step->bounds.min.z - other->max.z < step->error;
}

/* Takes linear time: a mesh that is simplified at once has at most a few hundred solids. */
static void plan_step(const struct box_merging_context *context, struct box_step *step)
{
    const struct box_set *set = &context->sets[step->set];
    step->partner = NO_INDEX;
    step->error = set->triangle_count > UPRIGHT_TRIANGULAR_PRISM
                      ? upright_box_estimate_error(&set->box, get_simpler_shape(set))
                      : INFINITY;
    /* Starting at the set itself soon finds a near partner, whose error excludes most others. */
    const struct box_step *other = step, *end = context->steps + context->step_count;
    while ((other = other + 1 < end ? other + 1 : context->steps) != step) {
        if (!is_gap_below_error(step, &other->bounds) || other->material_key != step->material_key)
            continue;
        struct upright_box merged = upright_box_merge(&set->box, &context->sets[other->set].box);
        float error = upright_box_estimate_error(&merged, UPRIGHT_BOX);
        if (error < step->error) {
            step->error = error;
            step->partner = other->set;
        }
    }
}

static void replace_set(struct box_merging_context *context, struct box_set *set, enum upright_shape shape)
{
    context->triangle_count = context->triangle_count - set->triangle_count + shape;
    set->triangle_count = shape;
    set->is_replaced = true;
}

static struct box_step *find_step(const struct box_merging_context *context, uint32_t set)
{
    struct box_step *step = context->steps;
    while (step->set != set)
        step++;
    return step;
}

static void merge_sets(struct box_merging_context *context, uint32_t first, uint32_t second)
{
    union_find_merge_sets(context->parents, first, second);
    uint32_t root_index = union_find_get_root(context->parents, first);
    uint32_t other_index = root_index == first ? second : first;
    struct box_set *root = &context->sets[root_index], *other = &context->sets[other_index];
    root->has_several_objects |= other->has_several_objects || root->box.object != other->box.object;
    if (context->components[other->component].cull_error > context->components[root->component].cull_error)
        root->component = other->component;
    root->box = upright_box_merge(&root->box, &other->box);
    context->triangle_count -= other->triangle_count;
    replace_set(context, root, UPRIGHT_BOX);

    /* Remove the other set's step, and plan again those that involved either set. */
    struct box_step *removed = find_step(context, other_index), *end = context->steps + --context->step_count;
    memmove(removed, removed + 1, (size_t)(end - removed) * sizeof *removed);
    find_step(context, root_index)->bounds = upright_box_compute_aabb(&root->box);
    for (struct box_step *step = context->steps; step < end; step++)
        if (step->set == root_index || step->partner == first || step->partner == second)
            plan_step(context, step);
}

/* Greedily takes the step with the least error until `triangle_budget` is met or no step is possible. */
static void simplify_sets(struct box_merging_context *context, uint32_t triangle_budget)
{
    for (uint32_t i = 0; i < context->step_count; i++)
        context->steps[i] =
            (struct box_step){.bounds = upright_box_compute_aabb(&context->sets[i].box),
                              .material_key = context->sets[i].submesh.triangles->material_key,
                              .set = i};
    for (uint32_t i = 0; i < context->step_count; i++)
        plan_step(context, &context->steps[i]);
    while (context->triangle_count > triangle_budget) {
        struct box_step *best = context->steps;
        for (uint32_t i = 1; i < context->step_count; i++)
            best = context->steps[i].error < best->error ? &context->steps[i] : best;
        if (!isfinite(best->error))
            return;
        if (best->partner != NO_INDEX) {
            merge_sets(context, best->set, best->partner);
        } else {
            replace_set(context, &context->sets[best->set], get_simpler_shape(&context->sets[best->set]));
            plan_step(context, best);
        }
    }
}

static float get_min_error(const struct box_set *set)
{
    if (!set->is_replaced)
        return 0;
    return glm_max(set->box.min_error,
                   MIN_ESTIMATE_FRACTION * upright_box_estimate_error(&set->box, set->triangle_count));
}

static void append_set(struct indexed_mesh *result, const struct box_set *set)
{
    struct mesh_triangle prototype = {.material_key = set->submesh.triangles->material_key,
                                      .component = set->component};
    if (set->is_replaced)
        upright_box_append_proxy(result, &set->box, set->triangle_count, prototype);
    else
        indexed_mesh_append(result, &set->submesh);
}

struct indexed_mesh box_merging_simplify(const struct indexed_mesh *mesh,
                                         const struct mesh_component *components,
                                         uint32_t target_triangle_count, float *min_error,
                                         GArray *merged_objects)
{
    /* Fit the boxes, and copy the other components. No step adds triangles. */
    struct indexed_mesh result =
        indexed_mesh_create(mesh->vertex_count + 2 * (size_t)mesh->triangle_count, mesh->triangle_count);
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(struct box_set));
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_COMPONENT, &submesh);) {
        struct box_set set = {.submesh = submesh,
                              .component = submesh.triangles->component,
                              .triangle_count = submesh.triangle_count};
        if (submesh.triangle_count >= UPRIGHT_TRIANGULAR_PRISM && !components[set.component].is_panel &&
            upright_box_fit(&set.box, &submesh))
            g_array_append_val(sets, set);
        else
            indexed_mesh_append(&result, &submesh);
    }
    if (2 * result.triangle_count > mesh->triangle_count) {
        indexed_mesh_destroy(&result);
        return result;
    }

    g_autofree uint32_t *parents = union_find_create(sets->len);
    g_autofree struct box_step *steps = g_new(struct box_step, sets->len);
    struct box_merging_context context = {.components = components,
                                          .sets = (struct box_set *)sets->data,
                                          .parents = parents,
                                          .steps = steps,
                                          .step_count = sets->len,
                                          .triangle_count = mesh->triangle_count - result.triangle_count};
    simplify_sets(&context, target_triangle_count - MIN(result.triangle_count, target_triangle_count / 2));

    *min_error = 0;
    for (uint32_t i = 0; i < sets->len; i++) {
        const struct box_set *root = &context.sets[union_find_get_root(parents, i)];
        const struct indexed_mesh *submesh = &context.sets[i].submesh;
        if (root->has_several_objects)
            g_array_append_val(merged_objects, submesh->vertices[submesh->first_vertex].object);
        if (root != &context.sets[i])
            continue;
        append_set(&result, root);
        *min_error = glm_max(*min_error, get_min_error(root));
    }
    indexed_mesh_normalize(&result);
    return result;
}
