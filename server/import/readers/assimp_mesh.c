/* Converts Assimp's meshes and node tree to model meshes and instances. */
#include <math.h>

#include "server/import/readers/assimp.h"
#include "server/import/readers/cad_material.h"
#include "server/import/readers/node_object.h"
#include "server/import/readers/precision_split.h"
#include "server/import/readers/triangulate.h"

struct assimp_mesh_context {
    struct model_file *file;
    struct assimp_scene_pair scenes;
    struct assimp_appearance **appearances; /* two per Assimp material: without and with vertex colors */
    double origin[3]; /* shared by adjacent meshes, so that they round identically and leave no cracks */
};

double assimp_snap_value(double value, double largest)
{
    if (!(fabs(value) > 2e-7 * largest))
        return isnan(value) ? value : 0;
    double scale = pow(10, 4 - floor(log10(fabs(value))));
    double rounded = round(value * scale) / scale;
    return fabs(rounded - value) <= 2e-7 * fabs(value) ? rounded : value;
}

struct affine assimp_get_node_transform(const struct aiNode *plain, const struct aiNode *folded)
{
    float rows[4][4];
    float folded_rows[4][4];
    memcpy(rows, &plain->mTransformation, sizeof rows);
    memcpy(folded_rows, &folded->mTransformation, sizeof rows);
    struct affine result;
    for (int i = 0; i < 3; i++) {
        double largest = fmaxf(fabsf(rows[0][i]), fmaxf(fabsf(rows[1][i]), fabsf(rows[2][i])));
        for (int row = 0; row < 3; row++)
            result.m[row][i] = assimp_snap_value(rows[row][i], largest);
        result.m[i][3] = precision_merge_floats(rows[i][3], folded_rows[i][3]);
    }
    return result;
}

/* Returns the object of a node with a name of its own, and otherwise `parent`. Assimp's generated names
 * contain a dollar sign. */
static uint32_t get_node_object(struct model *model, const struct aiNode *node, uint32_t parent)
{
    const char *name = node->mName.data;
    if (!*name || strstr(name, "$AssimpFbx$") || g_str_has_prefix(name, "$ColladaAutoName$"))
        return parent;
    json_auto_t *attributes = assimp_read_node_attributes(node);
    return node_object_add(model, name, attributes, parent);
}

/* Appends a struct mesh_instance, with Assimp's mesh index, for each mesh of `node` and its descendants. In
 * FBX, "Show" applies to one node, and "Visibility" also to its descendants. */
static bool flatten_node(struct model *model, const struct aiNode *node, const struct aiNode *folded,
                         struct mesh_instance instance, int depth, GArray *instances, struct error *error)
{
    if (depth > MAX_NODE_DEPTH)
        return REJECT_NESTING_DEPTH(error);
    if (instances->len + node->mNumMeshes > MAX_INSTANCES)
        return REJECT_INSTANCE_COUNT(error);
    bool is_shown = assimp_get_metadata_number(node->mMetaData, "Show", 1) != 0;
    bool is_visible = assimp_get_metadata_number(node->mMetaData, "Visibility", 1) != 0;
    if (!is_shown || !is_visible)
        model_add_warning(model, "a hidden object is not drawn: %s", node->mName.data);
    for (size_t i = 0; is_shown && is_visible && i < node->mNumMeshes; i++) {
        instance.mesh = node->mMeshes[i];
        g_array_append_val(instances, instance);
    }
    for (size_t i = 0; is_visible && i < node->mNumChildren; i++) {
        const struct aiNode *child = node->mChildren[i];
        const struct aiNode *folded_child =
            folded->mNumChildren == node->mNumChildren ? folded->mChildren[i] : child;
        struct mesh_instance child_instance = {
            .file_from_mesh =
                affine_compose(instance.file_from_mesh, assimp_get_node_transform(child, folded_child)),
            .object = get_node_object(model, child, instance.object)};
        if (!flatten_node(model, child, folded_child, child_instance, depth + 1, instances, error))
            return false;
    }
    return true;
}

static void read_positions(struct assimp_mesh_context *context, size_t index, struct model_part *part)
{
    const struct aiMesh *mesh = context->scenes.plain->mMeshes[index];
    assimp_scene *folded = context->scenes.folded;
    bool matches = index < folded->mNumMeshes && folded->mMeshes[index]->mNumVertices == mesh->mNumVertices;
    const struct aiVector3D *folded_vertices = matches ? folded->mMeshes[index]->mVertices : mesh->mVertices;
    double *origin = context->origin;
    part->positions = g_malloc_n(part->vertex_count, sizeof *part->positions);
    for (size_t i = 0; i < part->vertex_count; i++) {
        struct aiVector3D vertex = mesh->mVertices[i];
        double point[3] = {precision_merge_floats(vertex.x, folded_vertices[i].x),
                           precision_merge_floats(vertex.y, folded_vertices[i].y),
                           precision_merge_floats(vertex.z, folded_vertices[i].z)};
        for (int axis = 0; axis < 3; axis++) {
            if (i == 0 && fabs(point[axis] - origin[axis]) > FAR_FROM_ORIGIN)
                origin[axis] = round(point[axis]);
            part->positions[i][axis] = (float)(point[axis] - origin[axis]);
        }
    }
}

/* A point that repeats the first point of its ring ends that ring; see join_collada_rings. */
static void split_rings(const GArray *points, GArray *ring_sizes)
{
    const double(*point)[3] = (void *)points->data;
    g_array_set_size(ring_sizes, 0);
    for (uint32_t first = 0, i = 0; i < points->len; i++) {
        bool is_closed = i >= first + 3 && point[i][0] == point[first][0] && point[i][1] == point[first][1] &&
                         point[i][2] == point[first][2];
        if (is_closed || i + 1 == points->len) {
            g_array_append_vals(ring_sizes, &(uint32_t){i + 1 - first}, 1);
            first = i + 1;
        }
    }
}

static bool read_faces(const struct aiMesh *mesh, const struct model_part *part, GArray *indices,
                       struct error *error)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(double[3]));
    g_autoptr(GArray) ring_sizes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t f = 0; f < mesh->mNumFaces; f++) {
        const struct aiFace *face = &mesh->mFaces[f];
        g_array_set_size(points, 0);
        for (size_t i = 0; i < face->mNumIndices; i++) {
            if (face->mIndices[i] >= part->vertex_count)
                return REJECT_MODEL(error, "face %zu uses vertex %u, but the vertex count is %zu", f,
                                    face->mIndices[i], part->vertex_count);
            const float *position = part->positions[face->mIndices[i]];
            if (!isfinite(position[0] + position[1] + position[2]))
                return REJECT_MODEL(error, "vertex %u has a non-finite coordinate", face->mIndices[i]);
            if (face->mNumIndices > 3)
                g_array_append_vals(points, ((double[]){position[0], position[1], position[2]}), 1);
        }
        size_t first = indices->len;
        split_rings(points, ring_sizes);
        triangulate_polygon(
            &(struct polygon_rings){(void *)points->data, (void *)ring_sizes->data, ring_sizes->len},
            indices);
        for (size_t i = first; i < indices->len; i++)
            g_array_index(indices, uint32_t, i) = face->mIndices[g_array_index(indices, uint32_t, i)];
        if (face->mNumIndices == 3)
            g_array_append_vals(indices, face->mIndices, 3);
    }
    return true;
}

static void read_attributes(const struct aiMesh *mesh, const struct assimp_appearance *appearance,
                            struct model_part *part)
{
    part->normals = g_memdup2(mesh->mNormals, part->vertex_count * sizeof *part->normals);
    const struct aiVector3D *uvs =
        appearance->uv_set < AI_MAX_NUMBER_OF_TEXTURECOORDS ? mesh->mTextureCoords[appearance->uv_set] : NULL;
    part->uvs = uvs && appearance->textured ? g_malloc_n(part->vertex_count, sizeof *part->uvs) : NULL;
    for (size_t i = 0; part->uvs && i < part->vertex_count; i++) {
        const struct aiUVTransform *transform = &appearance->uv_transform;
        part->uvs[i][0] = uvs[i].x * transform->mScaling.x + transform->mTranslation.x;
        part->uvs[i][1] = 1 - (uvs[i].y * transform->mScaling.y + transform->mTranslation.y);
    }
    part->colors = mesh->mColors[0] ? g_new(uint32_t, part->vertex_count) : NULL;
    for (size_t i = 0; part->colors && i < part->vertex_count; i++) {
        struct aiColor4D color = mesh->mColors[0][i];
        part->colors[i] = cad_material_pack_vertex_color((double[]){color.r, color.g, color.b});
    }
}

/* Sets built->mesh to NO_INDEX for a mesh of points or lines. */
static bool convert_mesh(struct assimp_mesh_context *context, size_t index, struct mesh_instance *built,
                         struct error *error)
{
    assimp_scene *scene = context->scenes.plain;
    const struct aiMesh *mesh = scene->mMeshes[index];
    struct import_context *import = context->file->import;
    if (!mesh->mVertices || mesh->mMaterialIndex >= scene->mNumMaterials)
        return REJECT_MODEL(error, "mesh %zu has no vertices, or its material index %u is out of range",
                            index, mesh->mMaterialIndex);
    if (!import_reserve_geometry(import, mesh->mNumVertices, 0, error))
        return false;
    bool has_colors = mesh->mColors[0] != NULL;
    struct assimp_appearance **appearance = &context->appearances[2 * mesh->mMaterialIndex + has_colors];
    if (!*appearance) {
        *appearance = g_new(struct assimp_appearance, 1);
        **appearance = assimp_convert_material(context->file, scene, scene->mMaterials[mesh->mMaterialIndex],
                                               has_colors);
    }

    struct model_part part = {.material = (*appearance)->material, .vertex_count = mesh->mNumVertices};
    read_positions(context, index, &part);
    read_attributes(mesh, *appearance, &part);
    GArray *indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool ok = read_faces(mesh, &part, indices, error) &&
              import_reserve_geometry(import, 0, indices->len / 3, error);
    part.triangle_count = indices->len / 3;
    part.triangles = (void *)g_array_free(indices, FALSE);
    struct model_mesh converted = {0};
    model_mesh_add_part(&converted, part);
    *built =
        (struct mesh_instance){converted.part_count ? model_add_mesh(import->model, converted) : NO_INDEX,
                               .file_from_mesh = affine_from_translation(context->origin)};
    return ok;
}

bool assimp_add_scene(struct model_file *file, struct assimp_scene_pair scenes, struct affine root,
                      struct error *error)
{
    g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(struct mesh_instance));
    if (!flatten_node(file->import->model, scenes.plain->mRootNode, scenes.folded->mRootNode,
                      (struct mesh_instance){.file_from_mesh = root}, 0, instances, error))
        return false;
    size_t mesh_count = scenes.plain->mNumMeshes;
    g_autoptr(GPtrArray) appearances = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(appearances, 2 * (int)scenes.plain->mNumMaterials);
    struct assimp_mesh_context context = {
        file, scenes, (struct assimp_appearance **)appearances->pdata, {0, 0, 0}};
    g_autofree struct mesh_instance *built = g_new0(struct mesh_instance, mesh_count + 1);
    g_autofree bool *is_built = g_new0(bool, mesh_count + 1);
    for (size_t i = 0; i < instances->len; i++) {
        const struct mesh_instance *node_instance = &g_array_index(instances, struct mesh_instance, i);
        if (node_instance->mesh >= mesh_count)
            return REJECT_MODEL(error, "a node references mesh %u, but the mesh count is %zu",
                                node_instance->mesh, mesh_count);
        struct mesh_instance *mesh = &built[node_instance->mesh];
        if (!is_built[node_instance->mesh] && !convert_mesh(&context, node_instance->mesh, mesh, error))
            return false;
        is_built[node_instance->mesh] = true;
        struct mesh_instance instance = {mesh->mesh,
                                         affine_compose(node_instance->file_from_mesh, mesh->file_from_mesh),
                                         .object = node_instance->object};
        if (mesh->mesh != NO_INDEX && !import_add_instance(file, instance, error))
            return false;
    }
    return true;
}
