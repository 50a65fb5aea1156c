/* Converts primitives, uncompressed or Draco-compressed, to mesh parts. */
#include "server/import/model/spill_file.h"
#include "server/import/readers/draco.h"
#include "server/import/readers/gltf.h"

enum { MODE_TRIANGLES = 4, MODE_STRIP = 5, MODE_FAN = 6 };

struct gltf_primitive {
    struct gltf_context *gltf;
    const json_t *object;
    const json_t *weights; /* morph target weights */
    size_t mode;
    struct draco_mesh *draco;
    struct gltf_uv_mapping mapping;
    struct gltf_accessor indices, positions, normals, uvs, colors, feature_ids;
    const json_t *feature_set; /* of EXT_mesh_features, or NULL */
    /* Part vertex i is source vertex vertex_remap[i], or first_vertex + i if vertex_remap is NULL. */
    size_t first_vertex;
    uint32_t *vertex_remap;
};

static float get_normalization_divisor(const struct gltf_accessor *accessor)
{
    static const float LARGEST[] = {INT8_MAX, UINT8_MAX, INT16_MAX, UINT16_MAX};
    return accessor->normalized && accessor->component <= GLTF_U16 ? LARGEST[accessor->component - GLTF_I8]
                                                                   : 1;
}

static bool find_attribute(struct gltf_primitive *primitive, const char *name, size_t min_width,
                           size_t max_width, struct gltf_accessor *accessor, struct error *error)
{
    const json_t *compression = gltf_get_extension(primitive->object, "KHR_draco_mesh_compression");
    size_t id = ABSENT;
    if (!gltf_read_accessor(primitive->gltf, json_object_get(primitive->object, "attributes"), name,
                            min_width, max_width, accessor, error) ||
        !json_get_size(json_object_get(compression, "attributes"), name, &id, error))
        return false;
    if (primitive->draco && accessor->data && id != ABSENT) {
        /* Use the stream's vertex count, because some exporters write a wrong accessor count. */
        accessor->data = (const uint8_t *)draco_get_attribute(
            primitive->draco, id, accessor->width, get_normalization_divisor(accessor), &accessor->count);
        accessor->component = GLTF_FLOAT;
        accessor->stride = accessor->width * sizeof(float);
        if (!accessor->data)
            return REJECT_MODEL(error, "the Draco stream has no attribute %s", name);
    }
    return !accessor->data || accessor->count >= primitive->positions.count ||
           REJECT_MODEL(error, "%s count %zu is below the POSITION count %zu", name, accessor->count,
                        primitive->positions.count);
}

static bool find_indices(struct gltf_primitive *primitive, struct error *error)
{
    struct gltf_accessor *indices = &primitive->indices;
    const json_t *compression = gltf_get_extension(primitive->object, "KHR_draco_mesh_compression");
    if (!compression)
        return gltf_read_accessor(primitive->gltf, primitive->object, "indices", 1, 1, indices, error) &&
               (!indices->data || gltf_accessor_is_index_type(indices) ||
                REJECT_MODEL(error, "indices: \"componentType\" %zu is not an unsigned integer type",
                             indices->component));

    size_t view = ABSENT;
    GBytes *stream = json_get_size(compression, "bufferView", &view, error)
                         ? gltf_get_buffer_view(primitive->gltf, view, error)
                         : NULL;
    if (!stream)
        return false;
    primitive->draco = draco_decode_mesh(g_bytes_get_data(stream, NULL), g_bytes_get_size(stream));
    if (!primitive->draco)
        return REJECT_MODEL(error, "the Draco stream is corrupt");
    *indices = (struct gltf_accessor){.stride = sizeof(uint32_t), .component = GLTF_U32, .width = 1};
    indices->data = (const uint8_t *)draco_get_indices(primitive->draco, &indices->count);
    primitive->mode = MODE_TRIANGLES;
    return true;
}

static bool find_accessors(struct gltf_primitive *primitive, struct error *error)
{
    char uvs[32];
    g_snprintf(uvs, sizeof uvs, "TEXCOORD_%zu", primitive->mapping.set);
    char feature_ids[40] = "_BATCHID";
    size_t feature_attribute;
    primitive->feature_set = json_array_get(
        json_object_get(gltf_get_extension(primitive->object, "EXT_mesh_features"), "featureIds"), 0);
    if (json_convert_to_size(json_object_get(primitive->feature_set, "attribute"), &feature_attribute))
        g_snprintf(feature_ids, sizeof feature_ids, "_FEATURE_ID_%zu", feature_attribute);
    return find_indices(primitive, error) &&
           find_attribute(primitive, "POSITION", 3, 3, &primitive->positions, error) &&
           find_attribute(primitive, feature_ids, 1, 1, &primitive->feature_ids, error) &&
           find_attribute(primitive, "NORMAL", 3, 3, &primitive->normals, error) &&
           find_attribute(primitive, "COLOR_0", 3, 4, &primitive->colors, error) &&
           find_attribute(primitive, uvs, 2, 2, &primitive->uvs, error);
}

/* Returns the position in the index buffer of vertex `corner` of `triangle`, in the glTF specification's
 * order. */
static size_t get_index_position(size_t mode, size_t triangle, size_t corner)
{
    if (mode == MODE_STRIP)
        return triangle + (triangle % 2 && corner ? 3 - corner : corner);
    if (mode == MODE_FAN)
        return corner == 2 ? 0 : triangle + 1 + corner;
    return 3 * triangle + corner;
}

/* Primitives often share one large accessor, so a part copies only the range [min_index, max_index]. If that
 * range exceeds the index count, the part is de-indexed instead. */
static bool remap_vertices(struct gltf_primitive *primitive, struct model_part *part, uint32_t min_index,
                           uint32_t max_index, struct error *error)
{
    size_t index_count = 3 * part->triangle_count;
    uint32_t *indices = (uint32_t *)part->triangles;
    primitive->first_vertex = min_index;
    part->vertex_count = MIN((size_t)max_index - min_index + 1, index_count);
    if (!import_reserve_geometry(primitive->gltf->file->import, part->vertex_count, 0, error))
        return false;
    if (max_index - min_index >= index_count)
        primitive->vertex_remap = g_memdup2(indices, index_count * sizeof *indices);
    for (size_t i = 0; (min_index > 0 || primitive->vertex_remap) && i < index_count; i++)
        indices[i] = primitive->vertex_remap ? (uint32_t)i : indices[i] - min_index;
    return true;
}

static bool read_triangles(struct gltf_primitive *primitive, struct model_part *part, struct error *error)
{
    const struct gltf_accessor *indices = &primitive->indices;
    size_t index_count = indices->data ? indices->count : primitive->positions.count;
    if (index_count < 3 || !primitive->positions.data || primitive->positions.stride == 0)
        return true;
    size_t count = primitive->mode == MODE_TRIANGLES ? index_count / 3 : index_count - 2;
    if (indices->data && indices->stride == 0)
        return REJECT_MODEL(error, "the index accessor has no \"bufferView\"");
    if (!import_reserve_geometry(primitive->gltf->file->import, 0, count, error))
        return false;
    part->triangles = spill_file_allocate_array(count, sizeof *part->triangles);
    part->triangle_count = count;
    uint32_t min_index = UINT32_MAX;
    uint32_t max_index = 0;
    for (size_t triangle = 0; triangle < count; triangle++) {
        for (size_t corner = 0; corner < 3; corner++) {
            size_t position = get_index_position(primitive->mode, triangle, corner);
            uint32_t vertex =
                indices->data ? gltf_accessor_read_index(indices, position) : (uint32_t)position;
            part->triangles[triangle][corner] = vertex;
            min_index = MIN(min_index, vertex);
            max_index = MAX(max_index, vertex);
        }
    }
    if (max_index >= primitive->positions.count)
        return REJECT_MODEL(error, "vertex index %u is not below the POSITION count %zu", max_index,
                            primitive->positions.count);
    return remap_vertices(primitive, part, min_index, max_index, error);
}

static size_t get_source_vertex(const struct gltf_primitive *primitive, size_t vertex)
{
    return primitive->vertex_remap ? primitive->vertex_remap[vertex] : primitive->first_vertex + vertex;
}

static void *gather_attribute(const struct gltf_primitive *primitive, const struct gltf_accessor *accessor,
                              size_t count)
{
    if (!accessor->data)
        return NULL;
    size_t size = accessor->width * sizeof(float);
    float *values = spill_file_allocate_array(count, size);
    if (accessor->component == GLTF_FLOAT && accessor->stride == size && !primitive->vertex_remap)
        return memcpy(values, accessor->data + primitive->first_vertex * size, count * size);
    for (size_t i = 0; i < count; i++)
        gltf_accessor_read_floats(accessor, get_source_vertex(primitive, i), values + i * accessor->width);
    return values;
}

static void read_vertices(const struct gltf_primitive *primitive, struct model_part *part)
{
    part->positions = gather_attribute(primitive, &primitive->positions, part->vertex_count);
    part->normals = gather_attribute(primitive, &primitive->normals, part->vertex_count);
    part->uvs = gather_attribute(primitive, &primitive->uvs, part->vertex_count);
    for (size_t i = 0; part->uvs && i < part->vertex_count; i++) {
        double u = part->uvs[i][0];
        double v = part->uvs[i][1];
        for (int axis = 0; axis < 2; axis++) {
            const double *row = primitive->mapping.matrix[axis];
            part->uvs[i][axis] = (float)(row[0] * u + row[1] * v + row[2]);
        }
    }
    part->colors = primitive->colors.data ? g_new(uint32_t, part->vertex_count) : NULL;
    for (size_t i = 0; part->colors && i < part->vertex_count; i++) {
        float color[4] = {1, 1, 1, 1};
        gltf_accessor_read_floats(&primitive->colors, get_source_vertex(primitive, i), color);
        part->colors[i] = model_pack_color(color);
    }
}

/* A triangle belongs to the feature of its first vertex. */
static void read_feature_objects(const struct gltf_primitive *primitive, struct model_part *part)
{
    part->objects = primitive->feature_ids.data ? g_new(uint32_t, part->triangle_count) : NULL;
    for (size_t i = 0; part->objects && i < part->triangle_count; i++) {
        float id = 0;
        gltf_accessor_read_floats(&primitive->feature_ids,
                                  get_source_vertex(primitive, part->triangles[i][0]), &id);
        part->objects[i] =
            id >= 0 && id < (float)INT32_MAX
                ? gltf_get_feature_object(primitive->gltf, primitive->feature_set, (size_t)lrintf(id))
                : NO_OBJECT;
    }
}

/* Displaces the vertices by the morph targets. */
static bool apply_morph_targets(const struct gltf_primitive *primitive, struct model_part *part,
                                struct error *error)
{
    const json_t *targets = json_object_get(primitive->object, "targets");
    for (size_t target = 0; target < json_array_size(targets); target++) {
        float weight = (float)json_number_value(json_array_get(primitive->weights, target));
        struct gltf_accessor displacements = {0};
        if (weight != 0 && !gltf_read_accessor(primitive->gltf, json_array_get(targets, target), "POSITION",
                                               3, 3, &displacements, error))
            return false;
        if (displacements.data && displacements.count < primitive->positions.count)
            return REJECT_MODEL(error, "targets[%zu] count %zu is below the POSITION count %zu", target,
                                displacements.count, primitive->positions.count);
        for (size_t i = 0; displacements.data && i < part->vertex_count; i++) {
            float displacement[3] = {0};
            gltf_accessor_read_floats(&displacements, get_source_vertex(primitive, i), displacement);
            for (int axis = 0; axis < 3; axis++)
                part->positions[i][axis] += weight * displacement[axis];
        }
    }
    return true;
}

static bool read_primitive(struct gltf_primitive *primitive, struct model_part *part, struct error *error)
{
    size_t material = ABSENT;
    if (!json_get_size(primitive->object, "mode", &primitive->mode, error) ||
        !json_get_size(primitive->object, "material", &material, error))
        return false;
    if (!json_is_object(json_object_get(primitive->object, "attributes")) || primitive->mode > MODE_FAN)
        return REJECT_MODEL(error, "\"attributes\" must be an object, and \"mode\" (%zu) must be from 0 to 6",
                            primitive->mode);
    if (primitive->mode < MODE_TRIANGLES) {
        model_add_warning(primitive->gltf->file->import->model, "points and lines are not drawn");
        return true;
    }
    if (!gltf_read_material(primitive->gltf, material, &part->material, &primitive->mapping, error) ||
        !find_accessors(primitive, error) || !read_triangles(primitive, part, error))
        return false;
    if (part->triangle_count == 0) {
        model_add_warning(primitive->gltf->file->import->model, "a primitive without triangles was skipped");
        return true;
    }
    read_vertices(primitive, part);
    read_feature_objects(primitive, part);
    return apply_morph_targets(primitive, part, error);
}

bool gltf_read_mesh(struct gltf_context *gltf, size_t index, const json_t *weights, uint32_t *mesh,
                    struct error *error)
{
    const json_t *object = gltf_get_item(gltf, "meshes", index, error);
    /* A node with weights of its own gets a mesh of its own. */
    const json_t *cache_key = json_array_size(weights) > 0 ? weights : object;
    if (!object || gltf_lookup_index(gltf, cache_key, mesh))
        return object != NULL;
    json_t *primitives = NULL;
    bool ok = json_get_array(object, "primitives", &primitives, error);
    struct model_mesh built = {0};
    for (size_t i = 0; ok && i < json_array_size(primitives); i++) {
        struct gltf_primitive primitive = {
            .gltf = gltf,
            .object = json_array_get(primitives, i),
            .weights = cache_key == weights ? weights : json_object_get(object, "weights"),
            .mode = MODE_TRIANGLES};
        struct model_part part = {0};
        ok = read_primitive(&primitive, &part, error) || FAIL_WITH_PREFIX(error, "primitives[%zu]", i);
        model_mesh_add_part(&built, part);
        draco_free_mesh(primitive.draco);
        g_free(primitive.vertex_remap);
    }
    *mesh = built.part_count ? model_add_mesh(gltf->file->import->model, built) : NO_INDEX;
    gltf_cache_index(gltf, cache_key, *mesh);
    return ok || FAIL_WITH_PREFIX(error, "meshes[%zu]", index);
}
