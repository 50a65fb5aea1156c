#include "server/scene/field_checks.h"
#include "server/scene/format_validation.h"

/* `next_cluster` advances, because a page's groups partition its clusters in order. */
static bool check_group(const struct ClusterGroup *group, uint32_t *next_cluster, struct error *error)
{
    uint32_t expected_first = *next_cluster;
    *next_cluster += group->cluster_count;
    return CHECK_LIMITS(group, cluster_count, 1, GROUP_MAX_CLUSTERS, error) &&
           CHECK_LIMITS(group, first_cluster, expected_first, expected_first, error) &&
           CHECK_FINITE(group, sphere, error) && CHECK_FINITE(group, center, error) &&
           CHECK_FINITE(group, min_error, error) && CHECK_FINITE(group, extent, error) &&
           CHECK_FINITE(group, max_parent_error, error);
}

/* A triangle packs three vertex indices and an index into the object list, one in each byte. */
static bool check_triangles(const void *page, const struct Cluster *cluster, struct error *error)
{
    const uint32_t *triangles = page_get_triangles(page, cluster);
    /* Adding `headroom` carries any index that is out of range into the top bit of its byte. */
    const uint32_t headroom = (CLUSTER_MAX_VERTICES - cluster->vertex_count) * 0x010101U |
                              (CLUSTER_MAX_TRIANGLES - cluster_get_object_count(cluster)) << 24;
    const uint32_t invalid_mask = 0x80808080U;

    /* Branch-free, so that the loop over valid data vectorizes. */
    uint32_t bits = 0;
    for (uint32_t i = 0; i < cluster->triangle_count; i++)
        bits |= triangles[i] | (triangles[i] + headroom);
    if ((bits & invalid_mask) == 0)
        return true;

    uint32_t index = 0;
    while (((triangles[index] | (triangles[index] + headroom)) & invalid_mask) == 0)
        index++;
    return error_set(error, ERROR_MODEL,
                     "triangle %u is 0x%08x, expected three indices below vertex_count %u and a high byte "
                     "below the object count %u",
                     index, triangles[index], cluster->vertex_count, cluster_get_object_count(cluster));
}

/* A cluster's arrays follow each other from `next_row`, which advances, so that none overlaps another. */
static bool check_cluster_layout(const struct prepared_model *model, const struct page_info *info,
                                 const struct Cluster *cluster, uint32_t *next_row, struct error *error)
{
    if (!CHECK_LIMITS(cluster, vertex_count, 1, CLUSTER_MAX_VERTICES, error) ||
        !CHECK_LIMITS(cluster, triangle_count, 1, CLUSTER_MAX_TRIANGLES, error) ||
        !field_check_limits("the object count", cluster_get_object_count(cluster), 1, cluster->triangle_count,
                            error))
        return false;
    struct Cluster expected = *cluster;
    uint32_t first_row = *next_row;
    *next_row = cluster_assign_offsets(&expected, first_row,
                                       model->has_attributes && cluster->first_attribute != NO_INDEX);
    return CHECK_LIMITS(cluster, first_vertex, expected.first_vertex, expected.first_vertex, error) &&
           CHECK_LIMITS(cluster, first_attribute, expected.first_attribute, expected.first_attribute,
                        error) &&
           CHECK_LIMITS(cluster, first_triangle, expected.first_triangle, expected.first_triangle, error) &&
           field_check_range("first_vertex", first_row, *next_row - first_row, "page row",
                             info->size / PAGE_ROW_BYTES, error);
}

static bool check_cluster_contents(const struct prepared_model *model, const void *page,
                                   const struct Cluster *cluster, struct error *error)
{
    for (uint32_t i = 0; i < cluster_get_object_count(cluster); i++)
        if (!field_check_range("object", page_get_objects(page, cluster)[i], 1, "object",
                               model->object_index_count, error))
            return false;
    return field_check_range("class", (cluster->flags & CLUSTER_CLASS_MASK) >> CLUSTER_CLASS_SHIFT, 1,
                             "class", OBJECT_CLASS_COUNT, error) &&
           field_check_range("material", cluster->material, 1, "material", model->material_count, error) &&
           CHECK_FINITE(cluster, lod_sphere, error) && CHECK_FINITE(cluster, parent_sphere, error) &&
           CHECK_FINITE(cluster, center, error) && CHECK_FINITE(cluster, error, error) &&
           CHECK_FINITE(cluster, extent, error) && CHECK_FINITE(cluster, parent_error, error) &&
           check_triangles(page, cluster, error);
}

bool format_validate_page(const struct prepared_model *model, const struct page_info *info, const void *page,
                          struct error *error)
{
    uint32_t next_cluster = 0;
    for (uint32_t i = 0; i < info->group_count; i++)
        if (!check_group((const struct ClusterGroup *)page + i, &next_cluster, error))
            return error_set(error, ERROR_MODEL, "cluster group %u: %s", i, error->message);
    if (!CHECK_LIMITS(info, cluster_count, next_cluster, next_cluster, error))
        return false;

    uint32_t next_row = page_get_header_bytes(info) / PAGE_ROW_BYTES;
    for (uint32_t i = 0; i < info->cluster_count; i++) {
        const struct Cluster *cluster = page_get_clusters(page, info) + i;
        if (!check_cluster_layout(model, info, cluster, &next_row, error) ||
            !check_cluster_contents(model, page, cluster, error))
            return error_set(error, ERROR_MODEL, "cluster %u: %s", i, error->message);
    }
    return true;
}
