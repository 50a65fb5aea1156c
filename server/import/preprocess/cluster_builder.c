#include "server/import/preprocess/cluster_builder.h"

#include "server/import/preprocess/parallel_for.h"
#include "server/import/preprocess/partition.h"

/* A submesh of up to this many triangles is split as little as possible, even if it overlaps others. */
#define COMPACT_MAX_TRIANGLES (2 * CLUSTER_MAX_TRIANGLES)
#define LEAVES_PER_TASK 64

struct cluster_builder {
    struct mesh_vertex vertices[CLUSTER_MAX_VERTICES];
    struct mesh_triangle triangles[CLUSTER_MAX_TRIANGLES];
    uint32_t vertex_count, triangle_count;
    uint32_t sources[CLUSTER_MAX_VERTICES];  /* each vertex's index in the source mesh */
    uint8_t slots[4 * CLUSTER_MAX_VERTICES]; /* hash table of 1-based indices into `sources` */
};

/* Linear probing. Returns the slot of `source`, or the empty slot where it belongs. */
static uint8_t *find_slot(struct cluster_builder *builder, uint32_t source)
{
    size_t slot = source * 2654435761U >> 16;
    while (true) {
        uint8_t *entry = &builder->slots[slot++ % sizeof builder->slots];
        if (*entry == 0 || builder->sources[*entry - 1] == source)
            return entry;
    }
}

static void flush_cluster(struct cluster_builder *builder, GPtrArray *clusters)
{
    struct lod_cluster *cluster = g_new0(struct lod_cluster, 1);
    cluster->mesh = indexed_mesh_create(builder->vertex_count, builder->triangle_count);
    indexed_mesh_append(&cluster->mesh,
                        &(struct indexed_mesh){builder->vertices, builder->triangles, 0,
                                               builder->vertex_count, builder->triangle_count});

    /* At full detail, the LOD sphere is the cluster's bounding sphere. */
    cluster->box = indexed_mesh_compute_aabb(&cluster->mesh);
    vec3s center = aabb_get_center(cluster->box);
    float max_squared_distance = 0;
    for (uint32_t i = 0; i < builder->vertex_count; i++)
        max_squared_distance =
            glm_max(max_squared_distance, glms_vec3_distance2(center, builder->vertices[i].position));
    cluster->lod_sphere = (struct bounding_sphere){center, sqrtf(max_squared_distance)};
    g_ptr_array_add(clusters, cluster);

    builder->vertex_count = builder->triangle_count = 0;
    memset(builder->slots, 0, sizeof builder->slots);
}

static void add_triangle(struct cluster_builder *builder, const struct mesh_vertex *vertices,
                         struct mesh_triangle triangle, GPtrArray *clusters)
{
    /* Start a new cluster if the triangle would exceed the vertex or triangle limit. */
    uint32_t required_vertex_count = builder->vertex_count;
    for (int k = 0; k < 3 && builder->vertex_count + 3 > CLUSTER_MAX_VERTICES; k++)
        required_vertex_count += *find_slot(builder, triangle.indices[k]) == 0;
    if (required_vertex_count > CLUSTER_MAX_VERTICES || builder->triangle_count == CLUSTER_MAX_TRIANGLES)
        flush_cluster(builder, clusters);

    /* Convert the indices to cluster-local ones, copying each vertex on first use. */
    for (int k = 0; k < 3; k++) {
        uint8_t *slot = find_slot(builder, triangle.indices[k]);
        if (*slot == 0) {
            builder->sources[builder->vertex_count] = triangle.indices[k];
            builder->vertices[builder->vertex_count] = vertices[triangle.indices[k]];
            *slot = (uint8_t)++builder->vertex_count;
        }
        triangle.indices[k] = *slot - 1U;
    }
    builder->triangles[builder->triangle_count++] = triangle;
}

struct cluster_split_context {
    const struct mesh_vertex *vertices;
    const struct mesh_triangle *triangles; /* the base for each item's `first` */
    const struct partition_item *items;
    GArray *leaves;
    GPtrArray **results;
};

static void build_leaf_clusters(void *argument, size_t task)
{
    struct cluster_split_context *context = argument;
    GPtrArray *clusters = context->results[task] = g_ptr_array_new();
    struct cluster_builder builder = {0};
    size_t end = MIN(context->leaves->len, (task + 1) * LEAVES_PER_TASK);
    for (size_t leaf = task * LEAVES_PER_TASK; leaf < end; leaf++) {
        struct index_span span = g_array_index(context->leaves, struct index_span, leaf);
        for (const struct partition_item *item = context->items + span.first; span.count-- > 0; item++)
            for (uint32_t i = 0; i < item->count; i++)
                add_triangle(&builder, context->vertices, context->triangles[item->first + i], clusters);
        flush_cluster(&builder, clusters);
    }
}

/* Appends one partition item for a small submesh, otherwise one per triangle. An item's weight is its
 * triangle count, or its estimated vertex count if that is larger. */
static void add_items(GArray *items, const struct indexed_mesh *submesh, uint32_t first)
{
    vec3s center = aabb_get_center(indexed_mesh_compute_aabb(submesh));
    if (submesh->triangle_count <= SMALL_COMPONENT_MAX_TRIANGLES) {
        struct partition_item item = {center, (float)MAX(submesh->triangle_count, submesh->vertex_count),
                                      first, submesh->triangle_count};
        g_array_append_val(items, item);
        return;
    }
    float vertices_per_triangle = (float)submesh->vertex_count / (float)submesh->triangle_count;
    float weight = glm_clamp(vertices_per_triangle + 0.3F, 1, 3);
    /* Contracting the centroids toward the center keeps a compact submesh's triangles together. */
    float spread = submesh->triangle_count <= COMPACT_MAX_TRIANGLES ? 0.02F : 1;
    uint32_t start = items->len;
    g_array_set_size(items, start + submesh->triangle_count);
    for (uint32_t i = 0; i < submesh->triangle_count; i++)
        g_array_index(items, struct partition_item, start + i) = (struct partition_item){
            glms_vec3_lerp(center, triangle_compute_centroid(submesh, &submesh->triangles[i]), spread),
            weight, first + i, 1};
}

/* Builds clusters from submeshes that share a material key. */
static void build_material_clusters(GPtrArray *clusters, const struct indexed_mesh *same_key_submeshes,
                                    size_t count)
{
    /* Partition the triangles spatially into leaves of about one cluster each. */
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct partition_item));
    const struct mesh_triangle *triangles = same_key_submeshes->triangles;
    for (size_t i = 0; i < count; i++)
        triangles = MIN(triangles, same_key_submeshes[i].triangles);
    for (size_t i = 0; i < count; i++)
        add_items(items, &same_key_submeshes[i], (uint32_t)(same_key_submeshes[i].triangles - triangles));
    g_autoptr(GArray) leaves =
        partition_by_weight((struct partition_item *)items->data, items->len, CLUSTER_MAX_TRIANGLES);

    /* Convert the leaves in parallel, then concatenate in task order for a deterministic result. */
    size_t task_count = (leaves->len + LEAVES_PER_TASK - 1) / LEAVES_PER_TASK;
    g_autofree GPtrArray **results = g_new(GPtrArray *, task_count);
    parallel_for(task_count, build_leaf_clusters,
                 &(struct cluster_split_context){same_key_submeshes->vertices, triangles,
                                                 (struct partition_item *)items->data, leaves, results});
    for (size_t i = 0; i < task_count; i++)
        g_ptr_array_extend_and_steal(clusters, results[i]);
}

void lod_clusters_build(GPtrArray *clusters, const struct indexed_mesh *submeshes, size_t count)
{
    g_autoptr(GArray) split_submeshes = g_array_new(FALSE, FALSE, sizeof(struct indexed_mesh));
    for (size_t i = 0; i < count; i++)
        for (struct indexed_mesh submesh = {0};
             indexed_mesh_get_next_submesh(&submeshes[i], SPLIT_BY_MATERIAL_KEY, &submesh);)
            g_array_append_val(split_submeshes, submesh);
    g_autoptr(GArray) material_spans = indexed_mesh_sort_by_material_key(split_submeshes);
    for (uint32_t i = 0; i < material_spans->len; i++) {
        struct index_span span = g_array_index(material_spans, struct index_span, i);
        build_material_clusters(clusters, &g_array_index(split_submeshes, struct indexed_mesh, span.first),
                                span.count);
    }
}

struct indexed_mesh lod_clusters_merge(struct lod_cluster *const *clusters, size_t count)
{
    struct indexed_mesh mesh =
        indexed_mesh_create(count * CLUSTER_MAX_VERTICES, count * CLUSTER_MAX_TRIANGLES);
    for (size_t i = 0; i < count; i++)
        indexed_mesh_append(&mesh, &clusters[i]->mesh);
    indexed_mesh_normalize(&mesh);
    return mesh;
}

void lod_cluster_free(void *cluster)
{
    indexed_mesh_destroy(&((struct lod_cluster *)cluster)->mesh);
    g_clear_pointer(&((struct lod_cluster *)cluster)->merged_objects, g_array_unref);
    g_free(cluster);
}
