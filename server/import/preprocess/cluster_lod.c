#include "server/import/preprocess/cluster_lod.h"

#include "server/import/preprocess/lod_grouping.h"
#include "server/import/preprocess/parallel_for.h"
#include "server/import/preprocess/simplify.h"
#include "server/import/preprocess/small_feature_culling.h"
#include "server/import/preprocess/union_find.h"

#define CLASS_MIN_TRIANGLES 96
/* At or below this count, all remaining levels are simplified from, and measured against, one mesh. */
#define TOP_LEVEL_MAX_TRIANGLES (2 * LOD_GROUP_MAX_TRIANGLES)
#define ROOT_TRIANGLES 96 /* a smaller root only helps a mesh with many instances */
#define INSTANCED_ROOT_TRIANGLES 8
/* The error of merged boxes rises steeply with each halving, so where errors do not accumulate, a level keeps
 * this fraction of the triangles. */
#define TOP_LEVEL_BOX_RATIO 0.75F
#define BOX_GROUP_REDUCTION 8
#define MAX_FAILURES 3
#define MIN_ERROR_RATIO 1.02F /* of a parent's error to its child's */
#define MIN_ERROR 1e-20F

/* Components of one kind whose cull errors are in the same octave. Each class has its own hierarchy. */
struct lod_class {
    const struct mesh_component *components; /* of the whole mesh */
    GArray *submeshes;
    size_t triangle_count;
    bool is_simplifiable;
    bool has_only_boxes; /* solids of at most BOX_TRIANGLE_COUNT triangles */
    uint32_t root_triangle_count;
    GPtrArray *clusters; /* of all levels */
    GPtrArray *pending;  /* clusters that may still get parents */
};

static float get_cull_error(const struct lod_class *lod_class, const struct lod_cluster *cluster)
{
    float error = MIN_ERROR;
    for (uint32_t i = 0; i < cluster->mesh.triangle_count; i++)
        error = glm_max(error, lod_class->components[cluster->mesh.triangles[i].component].cull_error);
    return error;
}

/* Clusters that are simplified together, merged into one mesh. */
struct lod_group {
    struct indexed_mesh mesh;
    struct distance_target distance_target;
    float error;
    bool is_top_level;
    struct simplify_options options;
};

static void init_group(struct lod_group *group, const struct lod_class *lod_class,
                       struct lod_cluster *const *members, size_t count)
{
    *group = (struct lod_group){.mesh = lod_clusters_merge(members, count)};
    distance_target_init(&group->distance_target, &group->mesh);
    float cull_error = 0;
    for (size_t i = 0; i < count; i++) {
        group->error = glm_max(group->error, members[i]->error);
        cull_error = glm_max(cull_error, get_cull_error(lod_class, members[i]));
    }

    /* The added error must exceed float rounding and keep the errors strictly increasing by level. */
    struct aabb box = indexed_mesh_compute_aabb(&group->mesh);
    float rounding_error =
        4 * FLT_EPSILON * glms_vec3_max(glms_vec3_maxv(box.max, glms_vec3_negate(box.min)));
    group->options.min_error =
        glm_max(glm_max(rounding_error, MIN_ERROR), group->error * (MIN_ERROR_RATIO - 1));
    /* At cull_error the group is no longer drawn, so the total error must stay below it. */
    group->options.error_limit = cull_error - group->error;
}

static void destroy_group(struct lod_group *group)
{
    distance_target_destroy(&group->distance_target);
    indexed_mesh_destroy(&group->mesh);
}

/* Simplifies the group to about half of `triangle_count`. Errors accumulate, so the result's error bounds the
 * distance from full detail. */
static struct simplify_result halve_group(struct lod_group *group, const struct lod_class *lod_class,
                                          uint32_t triangle_count)
{
    if (group->options.error_limit <= group->options.min_error)
        return (struct simplify_result){0};
    /* Round the target to whole clusters, unless that would leave less than one. */
    uint32_t cluster_count = (triangle_count / 2 + CLUSTER_MAX_TRIANGLES / 2) / CLUSTER_MAX_TRIANGLES;
    group->options.target_triangle_count = triangle_count >= 3 * CLUSTER_MAX_TRIANGLES / 2
                                               ? cluster_count * CLUSTER_MAX_TRIANGLES
                                               : MAX(triangle_count / 2, INSTANCED_ROOT_TRIANGLES);
    group->options.box_target_triangle_count = group->is_top_level
                                                   ? (uint32_t)(TOP_LEVEL_BOX_RATIO * (float)triangle_count)
                                                   : group->options.target_triangle_count;
    group->options.max_triangle_count = triangle_count * 4 / 5;
    struct simplify_result simplified =
        simplify_mesh(&group->distance_target, lod_class->components, group->options);
    simplified.error += group->error;
    return simplified;
}

/* Splits `simplified` into the clusters that replace `children`. Takes ownership of its arrays. */
static GPtrArray *create_parent_clusters(struct lod_cluster *const *children, size_t count,
                                         struct simplify_result simplified)
{
    GPtrArray *parents = g_ptr_array_new();
    lod_clusters_build(parents, &simplified.mesh, 1);
    indexed_mesh_destroy(&simplified.mesh);
    ((struct lod_cluster *)parents->pdata[0])->merged_objects = simplified.merged_objects;

    /* The group's LOD sphere encloses those of the children and parents, so projected error is monotonic. */
    g_autofree struct bounding_sphere *spheres = g_new(struct bounding_sphere, count + parents->len);
    uint32_t level = 0;
    for (size_t i = 0; i < count; i++) {
        spheres[i] = children[i]->lod_sphere;
        level = MAX(level, children[i]->level + 1);
    }
    for (uint32_t i = 0; i < parents->len; i++)
        spheres[count + i] = ((struct lod_cluster *)parents->pdata[i])->lod_sphere;
    struct bounding_sphere sphere = bounding_sphere_merge(spheres, count + parents->len);

    /* Children and parents share one sphere and error, so a view selects all of one set or all of the other.
     */
    for (size_t i = 0; i < count; i++) {
        children[i]->parent_sphere = sphere;
        children[i]->parent_error = simplified.error;
    }
    for (uint32_t i = 0; i < parents->len; i++) {
        struct lod_cluster *parent = parents->pdata[i];
        parent->lod_sphere = sphere;
        parent->error = simplified.error;
        parent->level = level;
    }
    return parents;
}

/* Adds all remaining levels. Each is simplified from the same mesh, so their errors do not accumulate. */
static void add_top_levels(struct lod_class *lod_class)
{
    struct lod_group group;
    init_group(&group, lod_class, (struct lod_cluster **)lod_class->pending->pdata, lod_class->pending->len);
    group.is_top_level = true;
    struct simplify_result levels[32];
    size_t count = 0;
    for (uint32_t triangle_count = group.mesh.triangle_count;
         triangle_count > lod_class->root_triangle_count;) {
        struct simplify_result next = halve_group(&group, lod_class, triangle_count);
        if (next.mesh.triangle_count == 0)
            break;
        triangle_count = next.mesh.triangle_count;
        /* Drop levels whose error is within 15 % of the next level's: they would rarely be selected. */
        while (count > 0 && next.error < 1.15F * levels[count - 1].error) {
            indexed_mesh_destroy(&levels[--count].mesh);
            g_clear_pointer(&levels[count].merged_objects, g_array_unref);
        }
        levels[count++] = next;
    }
    destroy_group(&group);

    /* Link each level as the parents of the previous one. */
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GPtrArray) children = lod_class->pending;
        lod_class->pending =
            create_parent_clusters((struct lod_cluster **)children->pdata, children->len, levels[i]);
        g_ptr_array_extend(lod_class->clusters, lod_class->pending, NULL, NULL);
    }
}

static size_t count_triangles(const GPtrArray *clusters)
{
    size_t triangle_count = 0;
    for (uint32_t i = 0; i < clusters->len; i++)
        triangle_count += ((struct lod_cluster *)clusters->pdata[i])->mesh.triangle_count;
    return triangle_count;
}

struct lod_level_context {
    const struct lod_class *lod_class;
    GArray *groups;
    GPtrArray **new_clusters; /* for each group; NULL or empty if simplification failed */
};

/* Boxes share no borders, so a group of them gets several levels before it is regrouped. */
static GPtrArray *create_box_levels(const struct lod_class *lod_class, struct lod_cluster **members,
                                    size_t count)
{
    struct lod_class part = {
        .components = lod_class->components, .clusters = g_ptr_array_new(), .pending = g_ptr_array_new()};
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(part.pending, members[i]);
    part.root_triangle_count =
        MAX(ROOT_TRIANGLES, (uint32_t)count_triangles(part.pending) / BOX_GROUP_REDUCTION);
    add_top_levels(&part);
    g_ptr_array_unref(part.pending);
    return part.clusters;
}

static void simplify_group(void *context, size_t index)
{
    struct lod_level_context *level = context;
    struct index_span span = g_array_index(level->groups, struct index_span, index);
    struct lod_cluster **members = (struct lod_cluster **)level->lod_class->pending->pdata + span.first;
    if (level->lod_class->has_only_boxes) {
        level->new_clusters[index] = create_box_levels(level->lod_class, members, span.count);
        return;
    }
    struct lod_group group;
    init_group(&group, level->lod_class, members, span.count);
    struct simplify_result simplified = halve_group(&group, level->lod_class, group.mesh.triangle_count);
    destroy_group(&group);
    if (simplified.mesh.triangle_count > 0)
        level->new_clusters[index] = create_parent_clusters(members, span.count, simplified);
}

/* Adds one level: groups the pending clusters and simplifies each group. */
static void add_level(struct lod_class *lod_class)
{
    g_autoptr(GArray) groups = lod_groups_create(lod_class->pending);
    g_autofree GPtrArray **new_clusters = g_new0(GPtrArray *, groups->len);
    parallel_for(groups->len, simplify_group, &(struct lod_level_context){lod_class, groups, new_clusters});

    /* The new clusters that have no parents are the next level's input. */
    g_autoptr(GPtrArray) previous_pending = lod_class->pending;
    lod_class->pending = g_ptr_array_new();
    uint32_t previous_count = lod_class->clusters->len;
    for (uint32_t i = 0; i < groups->len; i++)
        if (new_clusters[i])
            g_ptr_array_extend_and_steal(lod_class->clusters, new_clusters[i]);
    for (uint32_t i = previous_count; i < lod_class->clusters->len; i++)
        if (((struct lod_cluster *)lod_class->clusters->pdata[i])->parent_error == 0)
            g_ptr_array_add(lod_class->pending, lod_class->clusters->pdata[i]);

    /* Clusters of failed groups are regrouped at the next level, provided that some group succeeded. */
    for (uint32_t i = 0; i < previous_pending->len && lod_class->clusters->len > previous_count; i++) {
        struct lod_cluster *cluster = previous_pending->pdata[i];
        if (cluster->parent_error == 0 && ++cluster->failure_count < MAX_FAILURES)
            g_ptr_array_add(lod_class->pending, cluster);
    }
}

static void build_class_hierarchy(void *lod_classes, size_t index)
{
    struct lod_class *lod_class = &((struct lod_class *)lod_classes)[index];
    lod_class->clusters = g_ptr_array_new();
    lod_clusters_build(lod_class->clusters, (struct indexed_mesh *)lod_class->submeshes->data,
                       lod_class->submeshes->len);
    lod_class->has_only_boxes = true;
    for (uint32_t i = 0; i < lod_class->submeshes->len; i++) {
        const struct indexed_mesh *submesh = &g_array_index(lod_class->submeshes, struct indexed_mesh, i);
        lod_class->has_only_boxes &=
            submesh->triangle_count <= BOX_TRIANGLE_COUNT && submesh->triangles->material_key & CLUSTER_SOLID;
    }
    lod_class->pending = g_ptr_array_copy(lod_class->clusters, NULL, NULL);
    while (lod_class->is_simplifiable && count_triangles(lod_class->pending) > TOP_LEVEL_MAX_TRIANGLES)
        add_level(lod_class);
    if (lod_class->is_simplifiable && count_triangles(lod_class->pending) > lod_class->root_triangle_count)
        add_top_levels(lod_class);
    g_ptr_array_unref(lod_class->pending);

    /* A root cluster is culled at its parent_error, which is the cull error of its components. */
    for (uint32_t i = 0; i < lod_class->clusters->len; i++) {
        struct lod_cluster *cluster = lod_class->clusters->pdata[i];
        if (cluster->parent_error == 0) {
            cluster->parent_sphere = bounding_sphere_merge(&cluster->lod_sphere, 1);
            cluster->parent_error =
                glm_max(get_cull_error(lod_class, cluster), MIN_ERROR_RATIO * cluster->error);
        }
    }
}

static int compare_by_lod_class(const void *a, const void *b, void *components)
{
    const struct mesh_component *first = (struct mesh_component *)components + *(const uint32_t *)a;
    const struct mesh_component *second = (struct mesh_component *)components + *(const uint32_t *)b;
    if (first->kind != second->kind)
        return (int)first->kind - (int)second->kind;
    return ilogbf(first->cull_error + MIN_ERROR) - ilogbf(second->cull_error + MIN_ERROR);
}

/* Whether `next` should join a class that does not fill a cluster, which delays the class's culling. Small
 * components are not merged with a large surface, because they would obstruct its simplification. */
static bool can_merge_into_class(const struct lod_class *lod_class, const struct mesh_component *next,
                                 size_t next_triangle_count)
{
    const struct indexed_mesh *last =
        &g_array_index(lod_class->submeshes, struct indexed_mesh, lod_class->submeshes->len - 1);
    return lod_class->triangle_count < CLASS_MIN_TRIANGLES &&
           last->triangles->material_key == next->submesh.triangles->material_key &&
           (next->kind == COMPONENT_MINIMAL ||
            lod_class->triangle_count + next_triangle_count <= CLUSTER_MAX_TRIANGLES);
}

/* Returns an array of struct lod_class. */
static GArray *classify_components(GArray *component_array, bool instanced)
{
    struct mesh_component *components = (struct mesh_component *)component_array->data;
    /* Sort the components by kind, then by octave of cull error. */
    g_autofree uint32_t *order = union_find_create(component_array->len);
    g_autoptr(GArray) spans = partition_sort_into_runs(order, component_array->len, sizeof *order,
                                                       compare_by_lod_class, components);
    GArray *lod_classes = g_array_new(FALSE, TRUE, sizeof(struct lod_class));
    struct lod_class *lod_class = NULL;
    /* Each run starts a class, unless it can be merged into the previous one. */
    for (uint32_t s = 0; s < spans->len; s++) {
        struct index_span span = g_array_index(spans, struct index_span, s);
        const uint32_t *members = order + span.first;
        size_t triangle_count = 0;
        for (uint32_t i = 0; i < span.count; i++)
            triangle_count += components[members[i]].submesh.triangle_count;
        if (!lod_class || !can_merge_into_class(lod_class, &components[*members], triangle_count)) {
            g_array_set_size(lod_classes, lod_classes->len + 1);
            lod_class = &g_array_index(lod_classes, struct lod_class, lod_classes->len - 1);
            lod_class->components = components;
            lod_class->submeshes = g_array_new(FALSE, FALSE, sizeof(struct indexed_mesh));
            lod_class->root_triangle_count = instanced ? INSTANCED_ROOT_TRIANGLES : ROOT_TRIANGLES;
        }
        for (uint32_t i = 0; i < span.count; i++)
            g_array_append_val(lod_class->submeshes, components[members[i]].submesh);
        lod_class->is_simplifiable |= components[*members].kind != COMPONENT_MINIMAL;
        lod_class->triangle_count += triangle_count;
    }
    return lod_classes;
}

GPtrArray *cluster_lod_build(struct indexed_mesh mesh, const struct Material *materials, bool instanced,
                             float aggregate_error)
{
    g_autoptr(GArray) components = components_find(&mesh, materials);
    small_feature_culling_assign_errors(components, materials, instanced, aggregate_error);
    g_autoptr(GArray) lod_classes = classify_components(components, instanced);
    parallel_for(lod_classes->len, build_class_hierarchy, lod_classes->data);

    GPtrArray *clusters = g_ptr_array_new_with_free_func(lod_cluster_free);
    for (uint32_t i = 0; i < lod_classes->len; i++) {
        g_ptr_array_extend_and_steal(clusters, g_array_index(lod_classes, struct lod_class, i).clusters);
        g_array_unref(g_array_index(lod_classes, struct lod_class, i).submeshes);
    }
    indexed_mesh_destroy(&mesh);
    return clusters;
}
