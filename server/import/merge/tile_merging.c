#include "server/import/merge/tile_merging.h"

#include "server/import/preprocess/indexed_mesh.h"
#include "server/import/preprocess/remap.h"
#include "server/scene/bounds.h"

#define MAX_MERGED_TRIANGLES 3000000
#define WELD_CELL_FRACTION 1e-3F /* of the LOD error; well above the rounding error of a vertex */
#define BAKED_TEXTURE_MAX_SIDE 32

/* The mip level that is sampled for vertex colors. */
struct baked_texture {
    uint32_t width, height;
    uint32_t *texels; /* NULL until first used */
};

struct merge_context {
    struct model *model;
    float lod_error;
    double origin[3];
    struct model_mesh mesh;
    size_t triangle_count;
    void *page;

    /* These describe the current input and instance. */
    const struct prepared_model *source;
    uint32_t first_material, first_object;
    struct baked_texture *textures; /* for each material */
    const struct Instance *instance;
    double translation[3]; /* from tile space to the merged mesh */
};

static bool load_texture(const struct merge_context *context, uint32_t material_index, struct error *error)
{
    const struct Material *material = &context->source->materials[material_index];
    struct baked_texture *texture = &context->textures[material_index];
    if (material->first_texel == NO_INDEX || texture->texels)
        return true;
    size_t first_texel = material->first_texel;
    *texture = (struct baked_texture){material->width, material->height, NULL};
    for (uint32_t level = 1;
         level < material->mip_count && MAX(texture->width, texture->height) > BAKED_TEXTURE_MAX_SIDE;
         level++) {
        first_texel += (size_t)texture->width * texture->height;
        texture->width = MAX(texture->width / 2, 1);
        texture->height = MAX(texture->height / 2, 1);
    }
    size_t texel_count = (size_t)texture->width * texture->height;
    texture->texels = g_new(uint32_t, texel_count);
    return prepared_model_read_texels(context->source, first_texel, texel_count, texture->texels, error);
}

/* Returns the opaque product of the vertex color and the nearest texel, with repeat wrapping. */
static uint32_t bake_color(const struct baked_texture *texture, const struct VertexAttributes *vertex)
{
    uint32_t texel = PACKED_WHITE;
    if (texture->texels) {
        /* fminf also replaces NaN. */
        float x = fminf((vertex->u - floorf(vertex->u)) * (float)texture->width, (float)texture->width - 1);
        float y = fminf((vertex->v - floorf(vertex->v)) * (float)texture->height, (float)texture->height - 1);
        texel = texture->texels[(size_t)y * texture->width + (size_t)x];
    }
    uint32_t color = 0xff000000U;
    for (int shift = 0; shift < 24; shift += 8)
        color |= (vertex->color >> shift & 255) * (texel >> shift & 255) / 255 << shift;
    return color;
}

static void transform_vertex(const struct merge_context *context, const struct Vertex *vertex,
                             const struct model_part *part, size_t index)
{
    vec3s normal = normal_unpack(vertex->normal);
    for (int axis = 0; axis < 3; axis++) {
        const float *row = context->instance->local_from_mesh[axis];
        double position = row[3] + context->translation[axis];
        for (int k = 0; k < 3; k++)
            position += (double)row[k] * vertex->position[k];
        part->positions[index][axis] = (float)position;
        if (part->normals)
            part->normals[index][axis] = glms_vec3_dot(vec3_load(row), normal);
    }
}

static void append_cluster(struct merge_context *context, const struct Cluster *cluster)
{
    struct model_part part = {.material = context->first_material + cluster->material,
                              .vertex_count = cluster->vertex_count,
                              .triangle_count = cluster->triangle_count};
    part.positions = g_malloc_n(part.vertex_count, sizeof *part.positions);
    part.normals =
        cluster->flags & CLUSTER_HAS_NORMALS ? g_malloc_n(part.vertex_count, sizeof *part.normals) : NULL;
    part.colors = cluster->first_attribute != NO_INDEX ? g_new(uint32_t, part.vertex_count) : NULL;
    for (size_t i = 0; i < part.vertex_count; i++) {
        transform_vertex(context, page_get_vertices(context->page, cluster) + i, &part, i);
        if (part.colors)
            part.colors[i] = bake_color(&context->textures[cluster->material],
                                        page_get_attributes(context->page, cluster, i));
    }

    part.triangles = g_malloc_n(part.triangle_count, sizeof *part.triangles);
    part.objects = g_new(uint32_t, part.triangle_count);
    for (size_t i = 0; i < part.triangle_count; i++) {
        uint32_t packed = page_get_triangles(context->page, cluster)[i], object = context->instance->object;
        for (int k = 0; k < 3; k++)
            part.triangles[i][k] = packed >> 8 * k & 255;
        if (object == NO_INDEX)
            object = page_get_objects(context->page, cluster)[packed >> 24];
        part.objects[i] = 1 + context->first_object + object;
        context->model->object_classes->data[context->first_object + object] =
            prepared_model_get_object_class(context->source, cluster, object);
    }
    context->triangle_count += part.triangle_count;
    model_mesh_add_part(&context->mesh, part);
}

static bool append_instance(struct merge_context *context, struct error *error)
{
    float scale = FLT_MIN;
    for (int axis = 0; axis < 3; axis++)
        scale = glm_max(scale, glms_vec3_norm(vec3_load(context->instance->local_from_mesh[axis])));
    float threshold = context->lod_error / scale;
    const struct Mesh *mesh = &context->source->meshes[context->instance->mesh];
    for (uint32_t page = mesh->first_page; page < mesh->first_page + mesh->page_count; page++) {
        const struct page_info *info = &context->source->pages[page];
        if (info->min_error > threshold || info->max_parent_error <= threshold)
            continue;
        if (!prepared_model_read_page(context->source, page, context->page, error))
            return false;
        for (uint32_t i = 0; i < info->cluster_count; i++) {
            const struct Cluster *cluster = page_get_clusters(context->page, info) + i;
            if (cluster->error > threshold || cluster->parent_error <= threshold)
                continue;
            if (!load_texture(context, cluster->material, error))
                return false;
            append_cluster(context, cluster);
        }
    }
    return true;
}

static bool append_input(struct merge_context *context, const struct merge_input *input, struct error *error)
{
    const struct prepared_model *source = context->source = input->model;
    g_byte_array_set_size(context->model->object_classes, context->first_object + source->object_index_count);
    context->first_material = context->model->materials->len;
    for (uint32_t i = 0; i < source->material_count; i++) {
        struct model_material material = {.flags = source->materials[i].flags & MATERIAL_GLASS,
                                          .texture = NO_INDEX};
        memcpy(material.color, source->materials[i].color, sizeof material.color);
        model_add_material(context->model, material);
    }

    G_GNUC_UNUSED g_autofree struct baked_texture *textures = context->textures =
        g_new0(struct baked_texture, source->material_count);
    bool succeeded = true;
    for (const struct model_tile *tile = source->tiles; tile < source->tiles + source->tile_count; tile++) {
        for (int axis = 0; axis < 3; axis++)
            context->translation[axis] = tile->origin[axis] + input->offset[axis] - context->origin[axis];
        for (uint32_t i = 0;
             i < tile->instance_count && succeeded && context->triangle_count <= MAX_MERGED_TRIANGLES; i++) {
            context->instance = &source->instances[tile->first_instance + i];
            succeeded = append_instance(context, error);
        }
    }
    for (uint32_t i = 0; i < source->material_count; i++)
        g_free(textures[i].texels);
    context->first_object += source->object_index_count;
    return succeeded;
}

/* The inputs have different origins, so their copies of a border vertex differ by rounding. Gives all
 * vertices in one small cell the position of the first. Unlike snapping to the grid, this leaves the outline
 * in place. */
static void weld_vertices(const struct model_mesh *mesh, float cell_size)
{
    g_autoptr(GPtrArray) positions = g_ptr_array_new();
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(float[3]));
    for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++)
        for (size_t i = 0; i < part->vertex_count; i++) {
            float cell[3];
            for (int axis = 0; axis < 3; axis++) /* adding 0 converts -0 to +0 */
                cell[axis] = rintf(part->positions[i][axis] / cell_size) + 0.0F;
            g_array_append_vals(cells, cell, 1);
            g_ptr_array_add(positions, part->positions[i]);
        }
    g_autofree uint32_t *cell_ids = g_new(uint32_t, cells->len);
    uint32_t cell_count =
        remap_generate(cell_ids, cells->data, cells->len, sizeof(float[3]), sizeof(float[3]));
    g_autofree const float **first_positions = g_new0(const float *, cell_count);
    for (guint i = 0; i < positions->len; i++) {
        if (first_positions[cell_ids[i]])
            memcpy(positions->pdata[i], first_positions[cell_ids[i]], sizeof(float[3]));
        else
            first_positions[cell_ids[i]] = positions->pdata[i];
    }
}

bool tile_merging_build_model(struct model *model, const struct merge_input *inputs, size_t input_count,
                              float lod_error, struct error *error)
{
    g_autofree void *page = g_malloc(PAGE_MAX_BYTES);
    struct merge_context context = {.model = model, .lod_error = lod_error, .page = page};
    struct bounds bounds = EMPTY_BOUNDS;
    for (size_t i = 0; i < input_count; i++) {
        struct bounds moved = bounds_translate(&inputs[i].model->summary->bulk_bounds, inputs[i].offset);
        bounds_merge(&bounds, &moved);
    }
    bounds_get_bottom_center(&bounds, context.origin);

    bool succeeded = true;
    for (size_t i = 0; i < input_count && succeeded; i++)
        succeeded = append_input(&context, &inputs[i], error);
    uint32_t mesh = model_add_mesh(model, context.mesh);
    if (context.triangle_count == 0 || context.triangle_count > MAX_MERGED_TRIANGLES) {
        model->plan = json_object();
        return succeeded;
    }
    weld_vertices(&context.mesh, WELD_CELL_FRACTION * lod_error);
    model_add_instance(
        model, model_make_translated_instance(mesh, model_add_layer(model, "merged"), context.origin));
    model->merged_object_count = context.first_object;
    model->base_lod_error = lod_error;
    return succeeded;
}
