#include "server/import/preprocess/mesh_packing.h"

#include "server/import/preprocess/remap.h"

#define PAGE_CLUSTER_BYTES (PAGE_MAX_BYTES - PAGE_MAX_GROUPS * sizeof(struct ClusterGroup))
#define PAGE_MAX_CLUSTERS (PAGE_MAX_GROUPS * GROUP_MAX_CLUSTERS)
/* LZ4 decodes several times faster than Zstandard, but barely shrinks smooth terrain. */
#define MAX_LZ4_BYTES_PER_TRIANGLE 16 /* at full detail */

static void store_sphere(struct bounding_sphere sphere, float stored[4])
{
    memcpy(stored, sphere.center.raw, sizeof(vec3));
    stored[3] = sphere.radius;
}

static bool has_attributes(const struct indexed_mesh *mesh)
{
    return mesh->triangles->material_key & MATERIAL_KEY_HAS_ATTRIBUTES;
}

/* Encodes the triangles of `mesh`, followed by its object list. Returns the length of that list. */
static uint32_t encode_triangles(const struct indexed_mesh *mesh, uint32_t words[2 * CLUSTER_MAX_TRIANGLES])
{
    uint32_t *objects = words + mesh->triangle_count;
    uint32_t object_count = 0;
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        const uint32_t *indices = mesh->triangles[i].indices;
        uint32_t slot = 0;
        while (slot < object_count && objects[slot] != mesh->vertices[indices[0]].object)
            slot++;
        if (slot == object_count)
            objects[object_count++] = mesh->vertices[indices[0]].object;
        words[i] = indices[0] | indices[1] << 8 | indices[2] << 16 | slot << 24;
    }
    return object_count;
}

/* Returns the cluster's share of a page. The minimum enforces PAGE_MAX_CLUSTERS. */
static float compute_page_weight(const struct indexed_mesh *mesh)
{
    uint32_t max_object_count = indexed_mesh_has_one_object(mesh) ? 1 : mesh->triangle_count;
    struct Cluster cluster = {.vertex_count = mesh->vertex_count,
                              .triangle_count = mesh->triangle_count,
                              .flags = max_object_count << CLUSTER_OBJECT_COUNT_SHIFT};
    size_t bytes =
        sizeof cluster + (size_t)PAGE_ROW_BYTES * cluster_assign_offsets(&cluster, 0, has_attributes(mesh));
    return (float)MAX(bytes, PAGE_CLUSTER_BYTES / (size_t)PAGE_MAX_CLUSTERS);
}

/* Writes the cluster's arrays at the end of `page`, which grows, and returns its record. */
static struct Cluster pack_cluster(char *page, struct page_info *info, const struct lod_cluster *source)
{
    const struct indexed_mesh *mesh = &source->mesh;
    uint32_t words[2 * CLUSTER_MAX_TRIANGLES];
    uint32_t object_count = encode_triangles(mesh, words);
    struct Cluster cluster = {
        .error = source->error,
        .parent_error = source->parent_error,
        .material = mesh->triangles->material_key >> MATERIAL_KEY_INDEX_SHIFT,
        .vertex_count = mesh->vertex_count,
        .triangle_count = mesh->triangle_count,
        .level = source->level,
        .flags =
            (mesh->triangles->material_key & (CLUSTER_SOLID | CLUSTER_HAS_NORMALS | CLUSTER_CLASS_MASK)) |
            (indexed_mesh_is_closed_solid(mesh) ? CLUSTER_CLOSED : 0) |
            object_count << CLUSTER_OBJECT_COUNT_SHIFT,
    };
    store_sphere(source->lod_sphere, cluster.lod_sphere);
    store_sphere(source->parent_sphere, cluster.parent_sphere);
    aabb_store_center_extent(source->box, cluster.center, cluster.extent);
    info->size =
        PAGE_ROW_BYTES * cluster_assign_offsets(&cluster, info->size / PAGE_ROW_BYTES, has_attributes(mesh));

    for (size_t i = 0; i < mesh->vertex_count; i++) {
        vec3s position = mesh->vertices[i].position;
        ((struct Vertex *)page)[cluster.first_vertex + i] =
            (struct Vertex){{position.x, position.y, position.z}, mesh->vertices[i].normal};
        if (has_attributes(mesh))
            memcpy(page + (cluster.first_attribute + i) * PAGE_ROW_BYTES, &mesh->vertices[i].attribute,
                   sizeof(struct VertexAttributes));
    }
    memcpy((uint32_t *)page + cluster.first_triangle, words,
           (mesh->triangle_count + object_count) * sizeof *words);
    return cluster;
}

/* Returns a group that bounds the clusters `items`, of which there are at most PAGE_MAX_CLUSTERS. */
static struct ClusterGroup compute_group_bounds(struct lod_cluster *const *clusters,
                                                const struct partition_item *items, uint32_t count)
{
    struct ClusterGroup group = {.min_error = INFINITY, .cluster_count = count};
    struct bounding_sphere spheres[PAGE_MAX_CLUSTERS];
    struct aabb box = EMPTY_AABB;
    for (uint32_t i = 0; i < count; i++) {
        const struct lod_cluster *cluster = clusters[items[i].first];
        spheres[i] = cluster->parent_sphere;
        box = aabb_merge(box, cluster->box);
        group.min_error = glm_min(group.min_error, cluster->error);
        group.max_parent_error = glm_max(group.max_parent_error, cluster->parent_error);
    }
    store_sphere(bounding_sphere_merge(spheres, count), group.sphere);
    aabb_store_center_extent(box, group.center, group.extent);
    return group;
}

static void pack_page(struct packed_mesh *packed, struct lod_cluster *const *clusters,
                      struct partition_item *items, uint32_t count)
{
    struct ClusterGroup bounds = compute_group_bounds(clusters, items, count);
    struct page_info info = {.min_error = bounds.min_error,
                             .max_parent_error = bounds.max_parent_error,
                             .group_count = count > GROUP_MAX_CLUSTERS ? 2 : 1,
                             .cluster_count = (uint16_t)count};
    memcpy(info.sphere, bounds.sphere, sizeof info.sphere);
    memcpy(info.center, bounds.center, sizeof info.center);
    memcpy(info.extent, bounds.extent, sizeof info.extent);
    info.size = page_get_header_bytes(&info);

    g_autofree char *page = g_malloc0(PAGE_MAX_BYTES);
    struct ClusterGroup *groups = (struct ClusterGroup *)page;
    groups[0] = bounds;
    if (info.group_count == 2) {
        partition_split_at(items, count, count / 2);
        groups[0] = compute_group_bounds(clusters, items, count / 2);
        groups[1] = compute_group_bounds(clusters, items + count / 2, count - count / 2);
        groups[1].first_cluster = count / 2;
    }
    for (uint32_t i = 0; i < count; i++)
        ((struct Cluster *)(groups + info.group_count))[i] =
            pack_cluster(page, &info, clusters[items[i].first]);
    g_array_append_val(packed->pages, info);
    g_ptr_array_add(packed->blocks, format_compress_block(page, info.size));
}

/* Packs clusters with similar errors into spatially compact pages. */
static void pack_pages(struct packed_mesh *packed, struct lod_cluster *const *clusters, uint32_t count)
{
    g_autofree struct partition_item *items = g_new(struct partition_item, count);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (struct partition_item){.center = aabb_get_center(clusters[i]->box),
                                           .weight = compute_page_weight(&clusters[i]->mesh),
                                           .first = i};
    g_autoptr(GArray) spans = partition_by_weight(items, count, PAGE_CLUSTER_BYTES);
    for (uint32_t i = 0; i < spans->len; i++) {
        struct index_span span = g_array_index(spans, struct index_span, i);
        pack_page(packed, clusters, items + span.first, span.count);
    }
}

static int compare_parent_error_descending(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return ilogbf((*(struct lod_cluster *const *)b)->parent_error) -
           ilogbf((*(struct lod_cluster *const *)a)->parent_error);
}

static int compare_merge_errors(const void *a, const void *b)
{
    float first = ((const struct merged_object *)a)->error, second = ((const struct merged_object *)b)->error;
    return (first > second) - (first < second);
}

/* Returns each merged object once, with the least error at which it is merged, by ascending error. */
static GArray *list_merged_objects(const GPtrArray *clusters)
{
    GArray *records = g_array_new(FALSE, FALSE, sizeof(struct merged_object));
    for (uint32_t i = 0; i < clusters->len; i++) {
        const struct lod_cluster *cluster = clusters->pdata[i];
        for (uint32_t k = 0; cluster->merged_objects && k < cluster->merged_objects->len; k++) {
            struct merged_object record = {g_array_index(cluster->merged_objects, uint32_t, k),
                                           cluster->error};
            g_array_append_val(records, record);
        }
    }
    g_array_sort(records, compare_merge_errors);

    struct merged_object *sorted = (struct merged_object *)records->data;
    g_autofree uint32_t *remap = g_new(uint32_t, records->len);
    remap_generate(remap, sorted, records->len, sizeof sorted->object, sizeof *sorted);
    uint32_t unique_count = 0;
    for (uint32_t i = 0; i < records->len; i++)
        if (remap[i] == unique_count)
            sorted[unique_count++] = sorted[i];
    return g_array_set_size(records, unique_count);
}

static void recompress_if_large(struct packed_mesh *packed)
{
    GBytes **blocks = (GBytes **)packed->blocks->pdata;
    size_t size = 0;
    for (uint32_t i = 0; i < packed->blocks->len; i++)
        size += g_bytes_get_size(blocks[i]);
    if (size <= MAX_LZ4_BYTES_PER_TRIANGLE * (size_t)packed->mesh.triangle_count || size <= PAGE_MAX_BYTES)
        return;
    for (uint32_t i = 0; i < packed->blocks->len; i++)
        format_recompress_block(&blocks[i]);
}

struct packed_mesh *packed_mesh_create(GPtrArray *clusters)
{
    struct packed_mesh *packed = g_new(struct packed_mesh, 1);
    *packed = (struct packed_mesh){.pages = g_array_new(FALSE, FALSE, sizeof(struct page_info)),
                                   .blocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                                   .merged_objects = list_merged_objects(clusters)};
    struct lod_cluster **cluster_list = (struct lod_cluster **)clusters->pdata;
    g_autoptr(GArray) octaves = partition_sort_into_runs(
        cluster_list, clusters->len, sizeof(struct lod_cluster *), compare_parent_error_descending, NULL);
    /* Consecutive error octaves share a page while their clusters fit in one group. */
    struct index_span pending = {0};
    for (uint32_t i = 0; i < octaves->len; i++) {
        struct index_span next = g_array_index(octaves, struct index_span, i);
        if (pending.count + next.count > GROUP_MAX_CLUSTERS) {
            pack_pages(packed, cluster_list + pending.first, pending.count);
            pending = (struct index_span){next.first, 0};
        }
        pending.count += next.count;
    }
    pack_pages(packed, cluster_list + pending.first, pending.count);

    struct aabb box = EMPTY_AABB;
    for (uint32_t i = 0; i < clusters->len; i++) {
        const struct lod_cluster *cluster = cluster_list[i];
        box = aabb_merge(box, cluster->box);
        packed->mesh.triangle_count += cluster->level == 0 ? cluster->mesh.triangle_count : 0;
        packed->has_attributes |= has_attributes(&cluster->mesh);
    }
    aabb_store_center_extent(box, packed->mesh.center, packed->mesh.extent);
    packed->mesh.page_count = packed->pages->len;
    packed->mesh.merged_object_count = packed->merged_objects->len;
    recompress_if_large(packed);
    return packed;
}

uint32_t packed_mesh_write(struct packed_mesh *packed, struct format_writer *writer)
{
    GArray **tables = writer->tables;
    packed->mesh.first_page = tables[TABLE_PAGES]->len;
    packed->mesh.first_merged_object = tables[TABLE_MERGED_OBJECTS]->len;
    g_array_append_val(tables[TABLE_MESHES], packed->mesh);
    g_array_append_vals(tables[TABLE_PAGES], packed->pages->data, packed->pages->len);
    g_array_append_vals(tables[TABLE_MERGED_OBJECTS], packed->merged_objects->data,
                        packed->merged_objects->len);
    for (uint32_t i = 0; i < packed->blocks->len; i++)
        format_writer_add_block(writer, TABLE_PAGE_BLOCKS, packed->blocks->pdata[i]);

    g_array_unref(packed->pages);
    g_ptr_array_unref(packed->blocks);
    g_array_unref(packed->merged_objects);
    g_free(packed);
    return tables[TABLE_MESHES]->len - 1;
}
