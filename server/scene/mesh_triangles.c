#include "server/scene/mesh_triangles.h"

#include <glib.h>
#include <math.h>

#define POSITION_PADDING_COUNT 2 /* positions, which are at least 16 bytes */

static void resize_arrays(struct mesh_triangles *triangles, size_t vertex_count, size_t triangle_count,
                          bool has_attributes)
{
    triangles->positions = g_realloc_n(triangles->positions, vertex_count + POSITION_PADDING_COUNT,
                                       sizeof *triangles->positions);
    triangles->attributes =
        g_renew(struct VertexAttributes, triangles->attributes, has_attributes ? vertex_count : 0);
    triangles->indices = g_realloc_n(triangles->indices, triangle_count, sizeof *triangles->indices);
    triangles->objects = g_renew(uint32_t, triangles->objects, triangle_count);
    triangles->materials = g_renew(uint32_t, triangles->materials, triangle_count);
}

static void append_cluster(struct mesh_triangles *triangles, const void *page, const struct Cluster *cluster)
{
    for (uint32_t i = 0; i < cluster->triangle_count; i++) {
        uint32_t packed = page_get_triangles(page, cluster)[i];
        size_t index = triangles->triangle_count++;
        for (int k = 0; k < 3; k++)
            triangles->indices[index][k] = (uint32_t)triangles->vertex_count + (packed >> 8 * k & 255);
        triangles->objects[index] = page_get_objects(page, cluster)[packed >> 24];
        triangles->materials[index] = cluster->material;
    }
    for (uint32_t i = 0; i < cluster->vertex_count; i++) {
        size_t index = triangles->vertex_count++;
        memcpy(triangles->positions[index], page_get_vertices(page, cluster)[i].position, sizeof(vec3));
        if (triangles->attributes)
            triangles->attributes[index] = cluster->first_attribute == NO_INDEX
                                               ? (struct VertexAttributes){.color = UINT32_MAX}
                                               : *page_get_attributes(page, cluster, i);
    }
}

bool mesh_triangles_decode(struct mesh_triangles *triangles, const struct prepared_model *model,
                           uint32_t mesh, struct error *error)
{
    *triangles = (struct mesh_triangles){0};
    uint32_t first_page = model->meshes[mesh].first_page, end = first_page + model->meshes[mesh].page_count;
    size_t max_cluster_count = 0;
    for (uint32_t i = first_page; i < end; i++)
        max_cluster_count += model->pages[i].min_error == 0 ? model->pages[i].cluster_count : 0;
    resize_arrays(triangles, max_cluster_count * CLUSTER_MAX_VERTICES,
                  max_cluster_count * CLUSTER_MAX_TRIANGLES, model->has_attributes);

    bool has_attributes = false;
    g_autofree void *page = g_malloc(PAGE_MAX_BYTES);
    for (uint32_t i = first_page; i < end; i++) {
        if (model->pages[i].min_error != 0)
            continue;
        if (!prepared_model_read_page(model, i, page, error)) {
            mesh_triangles_clear(triangles);
            return false;
        }
        const struct Cluster *clusters = page_get_clusters(page, &model->pages[i]);
        for (uint32_t k = 0; k < model->pages[i].cluster_count; k++)
            if (clusters[k].level == 0) {
                append_cluster(triangles, page, &clusters[k]);
                has_attributes |= clusters[k].first_attribute != NO_INDEX;
            }
    }
    resize_arrays(triangles, triangles->vertex_count, triangles->triangle_count, has_attributes);
    memset(triangles->positions + triangles->vertex_count, 0, POSITION_PADDING_COUNT * sizeof(vec3));
    return true;
}

void mesh_triangles_clear(struct mesh_triangles *triangles)
{
    g_free(triangles->positions);
    g_free(triangles->attributes);
    g_free(triangles->indices);
    g_free(triangles->objects);
    g_free(triangles->materials);
    *triangles = (struct mesh_triangles){0};
}

bool alpha_test_load(struct alpha_test *test, const struct prepared_model *model, uint32_t material,
                     struct error *error)
{
    *test = (struct alpha_test){.material = model->materials[material]};
    if (test->material.first_texel == NO_INDEX)
        return true;
    size_t texel_count = (size_t)test->material.width * test->material.height;
    g_autofree uint32_t *texels = g_new(uint32_t, texel_count);
    if (!prepared_model_read_texels(model, test->material.first_texel, texel_count, texels, error))
        return false;
    test->alphas = g_malloc(texel_count);
    for (size_t i = 0; i < texel_count; i++)
        test->alphas[i] = (uint8_t)(texels[i] >> 24);
    return true;
}

void alpha_test_clear(struct alpha_test *test)
{
    g_clear_pointer(&test->alphas, g_free);
}

/* The two texels along one axis that bilinear filtering reads, and the weight of the second. */
struct texel_pair {
    size_t low, high;
    float weight;
};

/* Follows sample_bilinear in shaders/lib/material.glsl. */
static struct texel_pair find_texel_pair(float coordinate, uint32_t wrap, uint32_t size)
{
    if (wrap == WRAP_REPEAT)
        coordinate -= floorf(coordinate);
    else if (wrap == WRAP_MIRROR)
        coordinate = 1 - fabsf(coordinate - 2 * floorf(coordinate / 2) - 1);
    /* fmaxf also replaces NaN. */
    float position = fminf(fmaxf(coordinate, 0), 1) * (float)size + 0.5F;
    uint32_t high = (uint32_t)position;
    uint32_t wrapped_low = wrap == WRAP_REPEAT ? size - 1 : 0;
    return (struct texel_pair){high == 0 ? wrapped_low : high - 1,
                               high == size ? size - 1 - wrapped_low : high, position - (float)high};
}

static float interpolate_row(const uint8_t *row, struct texel_pair columns)
{
    return (float)row[columns.low] * (1 - columns.weight) + (float)row[columns.high] * columns.weight;
}

bool alpha_test_is_opaque(const struct alpha_test *test, const struct mesh_triangles *triangles,
                          size_t triangle, float u, float v)
{
    const struct Material *material = &test->material;
    const float weights[3] = {1 - u - v, u, v};
    float texture_u = 0, texture_v = 0, alpha = triangles->attributes ? 0 : 1;
    for (int k = 0; k < 3 && triangles->attributes; k++) {
        const struct VertexAttributes *vertex = &triangles->attributes[triangles->indices[triangle][k]];
        texture_u += weights[k] * vertex->u;
        texture_v += weights[k] * vertex->v;
        alpha += weights[k] * (float)(vertex->color >> 24) / 255;
    }
    if (test->alphas) {
        struct texel_pair columns = find_texel_pair(texture_u, material->wrap_u, material->width);
        struct texel_pair rows = find_texel_pair(texture_v, material->wrap_v, material->height);
        alpha *= (interpolate_row(test->alphas + rows.low * material->width, columns) * (1 - rows.weight) +
                  interpolate_row(test->alphas + rows.high * material->width, columns) * rows.weight) /
                 255;
    }
    return alpha * material->color[3] >= material->alpha_cutoff;
}
