#include "server/render/paging/block_contents.h"

#include <cglm/cglm.h>

#include "common/gpu/pass_layout.h"

/* Smaller triangles, relative to their cluster's mean, do not lower its texel density. */
#define MIN_RELATIVE_AREA 0.05F

_Static_assert(POOL_ROW_BYTES == PAGE_ROW_BYTES, "a page's indices must be in rows of the pool");

/* A cluster's indices start at a row, and take three bytes for each triangle. */
static size_t count_index_rows(size_t triangle_count)
{
    return count_pool_rows(3 * triangle_count);
}

static size_t count_page_rows(const struct gpu_model *model, uint32_t page)
{
    const struct page_info *info = &model->source->pages[page];
    return PAGE_HEADER_ROWS + count_pool_rows(info->size) +
           (model->cache->has_indices ? info->cluster_count * count_index_rows(CLUSTER_MAX_TRIANGLES) : 0);
}

static size_t count_mask_words(const struct Material *material)
{
    return material->flags & MATERIAL_HAS_ALPHA_MASK ? ALPHA_MASK_WORD_COUNT(*material) : 0;
}

/* The texels of the mip levels before `end_level`. */
static size_t count_texels(const struct Material *material, uint32_t end_level)
{
    size_t texel_count = 0;
    for (uint32_t level = 0; level < end_level; level++)
        texel_count += (size_t)MAX(material->width >> level, 1) * MAX(material->height >> level, 1);
    return texel_count;
}

/* The range of the model's texels that a texture occupies from its needed level on. */
static size_t get_texel_range(const struct gpu_texture *texture, size_t *first_texel)
{
    const struct Material *material = texture->material;
    *first_texel = material->first_texel + count_texels(material, texture->needed_level) -
                   (texture->needed_level == 0 ? count_mask_words(material) : 0);
    return material->first_texel + count_texels(material, material->mip_count) - *first_texel;
}

size_t block_count_rows(const struct block_source *source)
{
    size_t first_texel;
    switch (source->kind) {
    case BLOCK_PAGE:
        return count_page_rows(source->model, source->page);
    case BLOCK_INSTANCES:
        return count_pool_rows(source->tile->instance_count * sizeof(struct Instance));
    case BLOCK_MATERIALS:
        return count_pool_rows(source->model->source->material_count * sizeof(struct Material));
    case BLOCK_TEXTURE:
        return count_pool_rows(get_texel_range(source->texture, &first_texel) * sizeof(uint32_t));
    default:
        return count_pool_rows(source->bits->word_count * sizeof(uint32_t));
    }
}

static uint32_t add_object_class(const struct prepared_model *model, uint32_t object)
{
    return object | model->objects[object].object_class << OBJECT_CLASS_SHIFT;
}

/* Returns the encoded least number of texels for each mesh unit among the cluster's triangles. */
static uint32_t compute_texel_density(const void *page, const struct Cluster *cluster,
                                      const struct Material *material)
{
    const struct Vertex *vertices = page_get_vertices(page, cluster);
    const uint32_t *triangles = page_get_triangles(page, cluster);
    float areas[CLUSTER_MAX_TRIANGLES], uv_areas[CLUSTER_MAX_TRIANGLES], total_area = 0;
    for (uint32_t i = 0; i < cluster->triangle_count; i++) {
        vec3 edges[2], normal;
        vec2 uv_edges[2];
        uint32_t first = triangles[i] & 0xff;
        for (int j = 0; j < 2; j++) {
            uint32_t other = triangles[i] >> (8 + 8 * j) & 0xff;
            glm_vec3_sub((float *)vertices[other].position, (float *)vertices[first].position, edges[j]);
            uv_edges[j][0] =
                page_get_attributes(page, cluster, other)->u - page_get_attributes(page, cluster, first)->u;
            uv_edges[j][1] =
                page_get_attributes(page, cluster, other)->v - page_get_attributes(page, cluster, first)->v;
        }
        glm_vec3_cross(edges[0], edges[1], normal);
        total_area += areas[i] = glm_vec3_norm(normal);
        uv_areas[i] = fabsf(glm_vec2_cross(uv_edges[0], uv_edges[1]));
    }

    float min_ratio = FLT_MAX, min_area = MIN_RELATIVE_AREA * total_area / (float)cluster->triangle_count;
    for (uint32_t i = 0; i < cluster->triangle_count; i++)
        if (areas[i] > min_area)
            min_ratio = fminf(min_ratio, uv_areas[i] / areas[i]);
    float log2_density = log2f(min_ratio * (float)material->width * (float)material->height) / 2;
    return (uint32_t)fminf(fmaxf((log2_density + TEXEL_DENSITY_BIAS) * TEXEL_DENSITY_STEPS, 0), UINT16_MAX);
}

static void add_texture_use(struct gpu_page *page, struct gpu_texture *texture, uint32_t encoded_density)
{
    float log2_density = (float)encoded_density / TEXEL_DENSITY_STEPS - TEXEL_DENSITY_BIAS;
    for (uint32_t i = 0; i < page->texture_use_count; i++) {
        if (page->texture_uses[i].texture == texture) {
            page->texture_uses[i].log2_density = fminf(page->texture_uses[i].log2_density, log2_density);
            return;
        }
    }
    page->texture_uses = g_renew(struct texture_use, page->texture_uses, page->texture_use_count + 1);
    page->texture_uses[page->texture_use_count++] = (struct texture_use){texture, log2_density};
}

/* Converts a cluster of the file to that of the GPU; see "A page in the pool" in common/gpu/pass_layout.h. */
static void convert_cluster(const struct block_source *source, void *page, struct Cluster *cluster,
                            size_t index_row)
{
    const struct gpu_model *model = source->model;
    struct gpu_texture *texture = model->material_textures[cluster->material];
    if (texture) {
        uint32_t density = cluster->first_attribute == NO_INDEX
                               ? UINT16_MAX
                               : compute_texel_density(page, cluster, texture->material);
        add_texture_use(&model->pages[source->page], texture, density);
        cluster->level = MIN(cluster->level, UINT16_MAX) | density << 16;
    }

    uint32_t *objects = (uint32_t *)page_get_objects(page, cluster);
    for (uint32_t i = 0; i < cluster->flags >> CLUSTER_OBJECT_COUNT_SHIFT; i++)
        objects[i] |= prepared_model_get_object_class(model->source, cluster, objects[i])
                      << OBJECT_CLASS_SHIFT;

    if (model->cache->has_indices) {
        uint8_t *indices = (uint8_t *)page + index_row * POOL_ROW_BYTES;
        const uint32_t *triangles = page_get_triangles(page, cluster);
        for (uint32_t i = 0; i < 3 * cluster->triangle_count; i++)
            indices[i] = triangles[i / 3] >> 8 * (i % 3) & (CLUSTER_MAX_VERTICES - 1);
        cluster->vertex_count |= index_row << 16;
    }
}

static bool write_page(const struct block_source *source, vec4 *output, struct error *error)
{
    const struct prepared_model *model = source->model->source;
    const struct page_info *info = &model->pages[source->page];
    void *page = output + PAGE_HEADER_ROWS;
    if (!prepared_model_read_page(model, source->page, page, error))
        return false;
    glm_vec4((float *)model->meshes[source->mesh].center, 0, output[0]);
    glm_vec4((float *)model->meshes[source->mesh].extent, 0, output[1]);
    struct Cluster *clusters = (struct Cluster *)page_get_clusters(page, info);
    for (size_t i = 0; i < info->cluster_count; i++)
        convert_cluster(source, page, &clusters[i],
                        count_pool_rows(info->size) + i * count_index_rows(CLUSTER_MAX_TRIANGLES));
    return true;
}

static void write_instances(const struct gpu_tile *tile, struct Instance *instances)
{
    const struct prepared_model *model = tile->model->source;
    memcpy(instances, model->instances + tile->first_instance, tile->instance_count * sizeof *instances);
    for (uint32_t i = 0; i < tile->instance_count; i++)
        if (instances[i].object != NO_INDEX)
            instances[i].object = add_object_class(model, instances[i].object);
}

static void write_materials(const struct gpu_model *model, struct Material *materials)
{
    memcpy(materials, model->source->materials, model->source->material_count * sizeof *materials);
    for (uint32_t i = 0; i < model->source->material_count; i++) {
        const struct gpu_texture *texture = model->material_textures[i];
        if (!texture)
            continue;
        materials[i].first_texel = texture->block.address * (POOL_ROW_BYTES / sizeof(uint32_t)) +
                                   (texture->resident_level == 0 ? count_mask_words(&materials[i]) : 0);
        materials[i].mip_count |= texture->resident_level << 16;
    }
}

bool block_write_contents(const struct block_source *source, void *output, struct error *error)
{
    switch (source->kind) {
    case BLOCK_PAGE:
        return write_page(source, output, error);
    case BLOCK_INSTANCES:
        write_instances(source->tile, output);
        return true;
    case BLOCK_MATERIALS:
        write_materials(source->model, output);
        return true;
    case BLOCK_TEXTURE: {
        size_t first_texel, texel_count = get_texel_range(source->texture, &first_texel);
        return prepared_model_read_texels(source->texture->model->source, first_texel, texel_count, output,
                                          error);
    }
    default:
        memcpy(output, source->bits->words, source->bits->word_count * sizeof(uint32_t));
        return true;
    }
}
